import numpy as np
import pytest
from PIL import Image

from edge.document.blanks import filled_copies
from edge.document.blanks.filled_copies import sorted_copies
from edge.errors import Refused, Unreadable
from tests.support.scans import encoded


def file_of(*greys):
    """A page for each grey level, by which the page is known again."""
    first, *rest = (Image.fromarray(np.full((8, 8), 150 + grey, np.uint8)) for grey in greys)
    return encoded(first, "TIFF", save_all=True, append_images=rest)


def sorted_greys(folder, scans, pages=None):
    with sorted_copies(scans, pages, folder) as copies:
        assert list(folder.iterdir()) == []
        return [[int(page.grey[0, 0]) - 150 for page in copies.of_page(n + 1)] for n in range(copies.pages)]


def test_pages_are_sorted_by_their_number_within_a_copy(tmp_path):
    fronts, backs = [0, 2, 4, 6, 8], [1, 3, 5, 7, 9]
    assert sorted_greys(tmp_path, [file_of(front, front + 1) for front in fronts]) == [fronts, backs]
    assert sorted_greys(tmp_path, [file_of(*range(4)), file_of(*range(4, 10))], pages=2) == [fronts, backs]
    assert sorted_greys(tmp_path, [file_of(*fronts)]) == [fronts]


@pytest.mark.parametrize(
    ("lengths", "pages", "cause"),
    [
        ([], None, "5 or more filled-in copies, not 0"),
        ([1, 1, 1, 1], None, "5 or more filled-in copies, not 4"),
        ([8], 2, "5 or more filled-in copies, not 4"),
        ([2, 2, 2, 1, 2], None, "differ in length"),
        ([11], 2, "no whole number of copies"),
        ([13], None, "up to 12 scanned pages"),
    ],
)
def test_scans_that_do_not_add_up_are_refused(tmp_path, monkeypatch, lengths, pages, cause):
    monkeypatch.setattr(filled_copies, "MOST_SHEETS", 12)
    with pytest.raises(Refused, match=cause):
        sorted_greys(tmp_path, [file_of(*range(length)) for length in lengths], pages)


def test_a_broken_scan_is_named(tmp_path):
    with pytest.raises(Unreadable, match=r"absent\.pdf: The file does not exist"):
        sorted_greys(tmp_path, [file_of(1)] * 5 + [tmp_path / "absent.pdf"])
