import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import splitting
from edge.splitting import SplitRule, SplitSigns, split

# A capital is a claim code.
PAGES = {
    ".": SplitSigns(),
    "_": SplitSigns(blank=True),
    "|": SplitSigns(separator=True),
    "?": SplitSigns(unreadable=True),
    "1": SplitSigns(begins_form=True),
    "+": SplitSigns(frozenset("Z"), separator=True),
}


def marks_of(pages):
    return [PAGES.get(page) or SplitSigns(frozenset(page)) for page in pages]


@pytest.mark.parametrize(
    ("rule", "pages", "documents"),
    [
        (SplitRule("count"), "A_?", "A _ ?"),
        (SplitRule("count", 2, 2), "A_._B_._C_", "A_._ B_._ C_!"),
        (SplitRule("code"), "A.B_C", "A. B_ C"),
        (SplitRule("code"), "_..A", ".. A"),
        (SplitRule("code"), "AA.ABA", "AA.A B A"),
        (SplitRule("code"), "A|A|_.", "A A ."),
        (SplitRule("code"), "AB?_.CD", "A B! ?_. C D"),
        (SplitRule("code"), "AB?_CD", "A B! ?_ C! D"),
        (SplitRule("code"), "A?AB", "A?A B"),
        (SplitRule("code"), "A??|B", "A! ? ? B"),
        (SplitRule("code", 2), ".A.B_C__", ".A .B _C__"),
        (SplitRule("code", 2), "A?B_C_?_", "A? B_ C_! ?_"),
        (SplitRule("code", 2), "A_B", "A_ B!"),
        (SplitRule("separator"), "|_A.B|_|_.?.|_", "A.B .?."),
        (SplitRule("separator", 2), "A_||B__||.", "A_ B_ |."),
        (SplitRule("separator"), "A+.", "A +."),
        (SplitRule("separator"), "|_|", ""),
        (SplitRule("form"), ".1.A1_1", ". 1.A 1_ 1"),
        (SplitRule("form"), "1.?.1.", "1.! ?. 1."),
    ],
)
def test_where_documents_begin(rule, pages, documents):
    """An exclamation mark says that the document may lack pages."""
    parts = split(marks_of(pages), rule)
    found = [pages[part.pages.start : part.pages.stop] + ("!" if part.incomplete else "") for part in parts]
    assert " ".join(found) == documents


def test_a_document_that_never_ends_is_cut_and_doubted():
    parts = split(marks_of("AB" + "." * 600 + "C"), SplitRule("code"))
    too_long = splitting.TOO_LONG
    assert [(len(part.pages), part.incomplete) for part in parts] == [
        (1, ""),
        (500, too_long),
        (101, too_long),
        (1, ""),
    ]


@settings(max_examples=400)
@given(
    st.text("ABC._|?1+", max_size=14),
    st.builds(SplitRule, st.sampled_from(["count", "code", "separator", "form"]), st.integers(1, 2), st.integers(1, 3)),
)
def test_every_page_with_content_is_in_exactly_one_document_and_no_sheet_is_parted(pages, rule):
    parts = split(marks_of(pages), rule)
    used = [index for part in parts for index in part.pages]
    assert used == sorted(set(used))
    assert all(part.pages and part.pages.start % rule.sides == 0 for part in parts)
    for index in set(range(len(pages))) - set(used):
        assert pages[index] in "|_"
