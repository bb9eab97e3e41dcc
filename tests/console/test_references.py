"""Enrolment and copies, with the real signature judge on synthetic signatures."""

from edge.api import Inkgate
from edge.store.documents import Picture
from edge.synthetic.forms import saved
from edge.synthetic.strokes import Signer
from tests.support.console import Feeder, Visitor, alert_types, enrol, png, signed_by
from tests.support.mosquitto import wait_until

SIGNER = Signer(3)


def sample_of(folder, scan):
    with Inkgate(folder) as desk:
        if not desk.people.all():
            desk.enroll("c-1", saved(SIGNER.sign(0)))
        [judgement] = desk.examine(scan, "c-1")
        return Picture("sample", judgement.sample())


def test_references_need_a_second_login_once_a_person_is_known(server, tmp_path):
    console, ada, bo = server.console, Visitor(server, "admin", "ada"), Visitor(server, "reviewer", "bo")
    desk = Feeder(console)
    desk.report()

    def upload(*scans):
        files = [("files", (f"{n}.png", scan)) for n, scan in enumerate(scans)]
        answer = ada.send_form("/people/upload", files, site="north", name="c-1")
        return ada.get(answer.headers["location"]).text if answer.is_redirect else answer.text

    def settle(visitor, *proposals):
        return visitor.send_form("/approvals", site="north", approve="true", ids=proposals)

    def count():
        return len(console.sites.people("north").references("c-1"))

    assert "Nothing was enrolled. 0.png" in upload(b"not a picture")
    assert "2.png: " in upload(saved(SIGNER.sign(0)), saved(SIGNER.sign(1)), b"not a picture")
    assert count() == 0
    settle(ada, 1, 2)
    assert count() == 2

    assert "A second login must approve" in upload(saved(SIGNER.sign(2)))
    assert "A second login must approve" in settle(ada, 3).text
    assert count() == 2
    settle(bo, 3)
    assert count() == 3

    n = desk.judge("review", **signed_by("c-1", sample_of(tmp_path / "desk", saved(SIGNER.sign(3))).image))
    assert bo.send_form(f"/cases/{n}/reference").status_code == 400
    bo.send_form(f"/cases/{n}/decide", outcome="accepted")
    assert console.store.value("SELECT count(*) FROM proposals") == 0
    bo.send_form(f"/cases/{n}/reference")
    scanned_again = sample_of(tmp_path / "desk", saved(SIGNER.sign(3), file_format="JPEG"))
    n = desk.judge("review", **signed_by("c-1", scanned_again.image))
    bo.send_form(f"/cases/{n}/decide", outcome="accepted", reference="true")
    wait_until(lambda: not console.store.value("SELECT 1 FROM samples WHERE NOT checked"), "the search for copies")
    settle(ada, 4, 5)
    assert f"from case {n}. This is a duplicate" in ada.get("/approvals").text
    assert count() == 4

    ada.send_form("/people/change", site="north", name="c-1", change="remove")
    assert "A second login must approve" in upload(saved(SIGNER.sign(4)))
    assert count() == 0
    trail = [(entry.type, entry.body["by"]) for entry in console.store.trail.entries()]
    assert {
        ("enrol", "ada"),
        ("enrol", "ada, approved by bo"),
        ("enrol", "bo, approved by ada"),
        ("remove", "ada"),
    } <= {*trail}


def test_uploads_get_the_checks_of_the_command_line(server):
    ada = Visitor(server, "admin", "ada")
    Feeder(server.console).report()
    scans = [saved(SIGNER.sign(attempt)) for attempt in range(3)]
    scans += [saved(SIGNER.sign(0), file_format="JPEG", quality=60), saved(Signer(20).sign(0))]
    files = [("files", (f"{n}.png", scan)) for n, scan in enumerate(scans)]
    answer = ada.send_form("/people/upload", files, site="north", name="c-1")
    shown = ada.get(answer.headers["location"]).text
    assert "3.png: This is a duplicate" in shown
    assert "reference 4 does not fit the others" in shown
    assert shown.count('src="/proposals/') == 4

    again = [("files", ("again.jpg", saved(SIGNER.sign(1), file_format="JPEG")))]
    assert "again.jpg: This is a duplicate" in ada.send_form("/people/upload", again, site="north", name="c-1").text
    for_another = ada.send_form("/people/upload", files[:1], site="north", name="c-2")
    assert "already proposed as a reference of c-1" in for_another.text
    assert server.console.store.value("SELECT count(*) FROM proposals") == 4


def test_of_an_older_desks_sheets_only_a_match_that_repeats_nothing_gives_a_reference(console):
    enrol(console, "north", "c-1", 1)
    feeder = Feeder(console)
    sheets = [("match", None), ("match", "v-1"), ("review", None)]
    cases = [feeder.judge(said, "c-1", repeat_of=id_, pictures=[Picture("sample", png(2))]) for said, id_ in sheets]
    assert [list(console.case_samples.choices(console.cases.get(n))) for n in cases] == [["c-1"], [], []]


def test_a_signature_copied_from_another_desks_sheet_is_flagged(console, tmp_path):
    a, b, original = Feeder(console), Feeder(console, "south", "b"), SIGNER.sign(1)
    scans = saved(original), saved(SIGNER.sign(2)), saved(original, file_format="JPEG", quality=40)
    first, fresh, copy = (sample_of(tmp_path / "desk", scan) for scan in scans)
    a.judge("match", "c-1", pictures=[Picture("sample", b"broken")], hours_ago=2)
    cases = [
        a.judge("match", "c-1", pictures=[first], hours_ago=1),
        b.judge("match", "c-1", pictures=[fresh]),
        b.judge("match", "c-1", pictures=[copy]),
    ]
    assert console.copies.check_some() == 4
    assert [console.cases.get(n).outcome for n in cases] == ["match", "match", "review"]
    assert "north/a (case 2)" in console.cases.get(cases[2]).flag
    assert console.cases.originals(console.cases.get(cases[2])) == [2]
    assert alert_types(console) == ["copy"]
    assert console.copies.check_some() == 0
