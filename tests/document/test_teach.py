import numpy as np
import pikepdf
import pytest
from PIL import Image

from edge.api import Inkgate
from edge.document.blanks.picture import MARGIN, RULE_COLOURS
from edge.document.blanks.proposals import fields_from_widgets
from edge.errors import Refused, Unreadable
from edge.page.decode import read_pages, read_widgets
from edge.page.forms import blank as blank_module
from edge.page.forms.form import Field, Form, PageKey
from edge.page.sheet import Page, Widget
from edge.store.forms import Forms
from edge.synthetic.strokes import Signer
from tests.support.blanks import DPI, HEIGHT, POINTS, SIGNED_AT, WIDTH, blank, fillable
from tests.support.pdfs import Pdf
from tests.support.scans import encoded, scaled, turned

APPLICANT = Field("applicant", SIGNED_AT)
EMPTY = np.full_like(blank(1), 255)


@pytest.fixture
def desk(tmp_path):
    with Inkgate(tmp_path) as opened:
        yield opened


def scan(grey):
    return encoded(grey, dpi=DPI)


def recognised(forms, grey):
    return [placement.key for placement in forms.catalogue().recognise(Page(turned(grey, 2), DPI)).placements]


def test_the_catalogue_follows_what_another_process_teaches(desk, tmp_path):
    forms = Forms(desk.database)
    assert forms.catalogue() is None
    with Inkgate(tmp_path) as other:
        taught = other.forms.add("order", [scan(blank(1)), scan(blank(2))], [APPLICANT._replace(page=2)])
        assert (taught.form.pages, taught.proposed, taught.notes) == (2, False, ())
        assert recognised(forms, blank(2)) == [PageKey("order", 2)] and recognised(forms, blank(3)) == []
        assert forms.catalogue() is forms.catalogue()
        other.forms.remove("order")
    assert forms.catalogue() is None


def test_landmarks_are_derived_once_for_each_version(desk, monkeypatch):
    desk.forms.add("order", scan(blank(1)), [APPLICANT])
    Forms(desk.database).catalogue()
    derive, derived = blank_module.landmarks_of, []
    monkeypatch.setattr(blank_module, "landmarks_of", lambda image: derived.append(image) or derive(image))
    desk.forms.edit("order", [APPLICANT._replace(label="customer")])
    Forms(desk.database).catalogue()
    assert len(derived) == 0
    monkeypatch.setattr(blank_module, "LANDMARKS_VERSION", "of a later release")
    for _ in range(2):
        assert recognised(Forms(desk.database), blank(1)) == [PageKey("order", 1)]
    assert len(derived) == 1


def test_a_form_like_a_taught_one_is_reported(desk):
    desk.forms.add("order", scan(blank(1)), [APPLICANT])
    assert desk.forms.add("waiver", scan(blank(2)), [APPLICANT]).alike == ()
    again = desk.forms.add("order again", encoded(turned(blank(1), 1), "JPEG", DPI), [APPLICANT])
    assert again.alike == ("order",) and "looks like one of order" in again.notes[0]
    assert desk.forms.add("waiver", scan(blank(2)), [APPLICANT], replace=True).alike == ()


def test_empty_backs_are_no_part_of_the_form(desk):
    duplex = [scan(grey) for grey in (blank(1), EMPTY, blank(2), EMPTY)]
    taught = desk.forms.add("order", duplex, [APPLICANT._replace(page=3)])
    assert taught.form == Form("order", 2, (APPLICANT._replace(page=2),)) and len(taught.notes) == 2
    with pytest.raises(Refused, match=r"Page 2, with the field applicant, has too little print"):
        desk.forms.add("other", duplex, [APPLICANT._replace(page=2)])


def test_a_failed_lesson_leaves_the_old_form(desk):
    before = desk.forms.add("order", scan(blank(1)), [APPLICANT]).form
    with pytest.raises(Refused, match="taught already"):
        desk.forms.add("order", scan(blank(2)), [APPLICANT])
    with pytest.raises(Unreadable, match="truncated"):
        desk.forms.add("order", [scan(blank(2)), scan(blank(3))[:2000]], [APPLICANT], replace=True)
    with pytest.raises(Refused, match="no signature fields of its own"):
        desk.forms.add("order", scan(blank(2)), replace=True)
    assert desk.forms.list() == [before]
    assert recognised(Forms(desk.database), blank(1)) == [PageKey("order", 1)]


def test_show_draws_each_field_on_its_page(desk):
    desk.forms.add("order", [scan(blank(1)), scan(blank(2))], [APPLICANT._replace(page=2, label="申请人")])
    first, second = (
        (picture[MARGIN:-MARGIN, MARGIN:-MARGIN] == RULE_COLOURS["claimant"]).all(2)
        for picture in desk.forms.show("order")
    )
    rows, columns = np.nonzero(second)
    edges = columns.min() / second.shape[1], columns.max() / second.shape[1], rows.max() / second.shape[0]
    assert edges == pytest.approx((0.1, 0.55, 0.81), abs=0.003) and not first.any()


def test_the_signature_fields_of_a_fillable_pdf_are_proposed(desk):
    first = fillable(("Tx", "name", "Your name"), ("Sig", "Holder", ""), ("Btn", "sign", "Sign"))
    second = fillable(("Tx", "f1_07[0]", "Signature of witness:"), ("Tx", "SignatureDate", ""), seed=2)
    second.field(second.pdf.pages[0], "Sig", "certificate", (0, 0, 0, 0))
    second.field(second.pdf.pages[0], "Sig", "hidden", (60, 60, 200, 90)).F = 2
    taught = desk.forms.add("order", [first.saved(), second.saved()])
    summary = [(field.label, field.page, field.rule) for field in taught.form.fields]
    assert summary == [("Holder", 1, "claimant"), ("Signature of witness", 2, "anybody")] and taught.proposed


def test_a_widget_inherits_from_its_field():
    pdf = Pdf()
    parent = pdf.pdf.make_indirect(pikepdf.Dictionary(FT=pikepdf.Name.Tx, T="Initials"))
    parent.Parent = parent
    parent.Kids = [pdf.annotate(pdf.page(POINTS), "Widget", (60, 60, 90, 80), Parent=parent) for _ in range(2)]
    pdf.pdf.Root.AcroForm = pikepdf.Dictionary(Fields=[parent])
    fields = fields_from_widgets(read_widgets(pdf.saved()))
    assert [(f.label, f.page, f.rule) for f in fields] == [("Initials", 1, "initials"), ("Initials 2", 2, "initials")]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("crop", [None, (30, 50, 220, 160)])
def test_a_proposed_field_lies_where_it_is_drawn(rotation, crop):
    pdf = Pdf()
    page = pdf.page((300, 200), "60 70 100 25 re f")
    page.MediaBox, page.Rotate = (-20, 10, 300, 200), rotation
    if crop:
        page.CropBox = crop
    pdf.field(page, "Sig", "holder", (160, 95, 60, 70))
    (drawn,), (widget,) = read_pages(pdf.saved()), read_widgets(pdf.saved())
    rows, columns = np.nonzero(drawn.grey < 128)
    box = np.array([columns.min(), rows.min(), np.ptp(columns), np.ptp(rows)]) / np.tile(drawn.grey.shape[::-1], 2)
    assert widget.box == pytest.approx(box, abs=0.004)


@pytest.mark.parametrize(
    ("name", "tooltip", "expected"),
    [
        ("ApplicantSignature", "", ("claimant", True)),
        ("f2_31[0]", "Sign here", ("claimant", True)),
        ("sig1", "Signature and date", ("claimant", True)),
        ("Text4", "Unterschrift", ("claimant", True)),
        ("Text4", "申请人签名", ("claimant", True)),
        ("Text4", "Signature (optional)", ("claimant", False)),
        ("Witness1_Sig", "", ("anybody", True)),
        ("Text4", "Spouse's signature", ("anybody", False)),
        ("clerk_signature", "", ("staff", False)),
        ("Initials_p2", "", ("initials", True)),
        ("Initial3", "", ("initials", True)),
        ("Signature_Date", "", None),
        ("signature", "Date signed", None),
        ("Text4", "Your first name and middle initial", None),
        ("Text4", "Surname, name and initials", None),
        ("f2_33[0]", "Page 2. Sign Here. Your occupation.", None),
        ("f2_34[0]", "Page 2. Sign Here. Your signature.", ("claimant", True)),
        ("SignatureName", "", None),
        ("Text4", "Designation of the assignee", None),
        ("Text4", "Initial deposit", None),
    ],
)
def test_what_a_text_fields_words_propose(name, tooltip, expected):
    fields = fields_from_widgets([Widget(1, SIGNED_AT, name, tooltip, is_signature=False)])
    assert [(field.rule, field.required) for field in fields] == ([expected] if expected else [])


def filled_in(seed, writer):
    """A copy that one person has signed, scanned a little askew."""
    sheet = blank(seed).copy()
    ink = scaled(Signer(writer).sign(0), DPI / 300)
    top = round(0.82 * HEIGHT) - len(ink)
    left = round(0.3 * WIDTH) - ink.shape[1] // 2 + 12 * writer
    spot = sheet[top : top + ink.shape[0], left : left + ink.shape[1]]
    np.minimum(spot, ink, out=spot)
    return Image.fromarray(sheet).rotate(0.4 * (writer - 3), Image.BILINEAR, fillcolor=255)


def test_a_form_is_learnt_from_duplex_scans_of_filled_in_copies(desk):
    def copy(writer):
        pages = [Image.fromarray(EMPTY), filled_in(2, writer)]
        return encoded(blank(1), "TIFF", DPI, save_all=True, append_images=pages)

    taught = desk.forms.learn("order", [copy(writer) for writer in range(1, 6)])
    (field,) = taught.form.fields
    x, y, width, height = field.box
    assert (taught.form.pages, field.page, taught.proposed) == (2, 2, True)
    assert x < 0.32 < x + width and y < 0.79 < y + height and width < 0.6 and height < 0.2
    forms = Forms(desk.database)
    assert recognised(forms, np.asarray(filled_in(2, 7))) == [PageKey("order", 2)]
    learnt = blank_module.decoded(forms.blank(PageKey("order", 2)))
    assert learnt[round(0.68 * len(learnt)) : round(0.79 * len(learnt))].min() > 200


def test_copies_of_different_forms_teach_nothing(desk):
    with pytest.raises(Refused, match="Page 1: "):
        desk.forms.learn("order", [scan(blank(seed)) for seed in range(1, 6)])
    assert desk.forms.list() == []
