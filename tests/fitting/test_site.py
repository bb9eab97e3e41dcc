import pytest

from edge.api import Inkgate
from edge.config import Config
from edge.daemon.doctor import examine_desk
from edge.store.calibrations import Calibrations
from edge.synthetic.forms import saved
from edge.synthetic.order import APPLICANT, WITNESS, filled_order, scanned
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from tests.support.command import inkgate, lines
from tests.support.orders import teach
from tests.support.signers import a4_with, enrol, genuine


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A site whose forgers are much better than those that the shipped network knows."""
    folder, rows = tmp_path_factory.mktemp("site"), ["file,name,label", "absent.png,c-30,genuine"]
    for seed in range(30, 38):
        files = [("genuine", genuine(seed, attempt)) for attempt in range(5)]
        files += [("forged", saved(Signer(seed).forge(attempt, error=0.22))) for attempt in range(3)]
        for index, (label, data) in enumerate(files):
            (folder / f"{seed}-{index}.png").write_bytes(data)
            rows.append(f"{seed}-{index}.png,c-{seed},{label}")
    (folder / "list.csv").write_text("\n".join(rows))
    (folder / "short.csv").write_text("\n".join(rows[:10]))
    return folder


def test_evaluate_reports_figures_with_intervals(site, tmp_path):
    done = inkgate("evaluate", site / "list.csv", "--refs", 3, "--json", "--data", "data", cwd=tmp_path)
    [figures] = lines(done)
    assert figures["EER %"]["low"] <= figures["EER %"]["value"] <= figures["EER %"]["high"] < 20
    assert figures["Stranger: match %"]["value"] == 0
    report = (tmp_path / "evaluation.html").read_text()
    for part in ("DET curve", "Calibration", "descriptors: distance", "absent.png", "never red", "may flatter"):
        assert part in report
    assert not (tmp_path / "data").exists()
    matched = [choice["genuine_percent"] for choice in figures["forgeries_per_thousand"]]
    assert matched == sorted(matched)
    assert figures["id_checks_per_hundred"][0] == {"rate": 0, "genuine_percent": 0, "forged_percent": 0}


def test_calibrate_installs_only_what_is_better_and_can_be_undone(site, tmp_path):
    def calibrate(argument):
        return inkgate("calibrate", argument, "--data", tmp_path)

    with Inkgate(tmp_path) as desk:
        enrol(desk, 1)

        def odds():
            return desk.check(saved(Signer(1).forge(0, error=0.22)), "c-1")[0].log10_lr

        shipped = odds()
        assert "It takes 8 writers" in calibrate(site / "short.csv").stderr
        assert "Installed" in calibrate(site / "list.csv").stdout
        assert odds() < shipped - 0.1
        assert "nothing was changed" in calibrate(site / "list.csv").stdout
        assert "Undone" in calibrate("--undo").stdout
        assert odds() == pytest.approx(shipped, abs=0.02)


def test_evaluate_takes_whole_forms_and_sittings_and_needs_no_forgeries(site, tmp_path):
    with Inkgate(tmp_path / "data") as desk:
        teach(desk)
    rows = ["File,Name,Label,Sitting"]
    for seed in (30, 31):
        rows += [f"{site}/{seed}-{index}.png,c-{seed},genuine,2026-03-01" for index in range(3)]
        taught = scanned(filled_order({APPLICANT: Signer(seed).sign(9), WITNESS: Signer(7).sign(seed)}, Writer(1)))
        untaught = a4_with(Signer(7).sign(seed), Signer(seed).sign(10))
        for name, page in (("taught", taught), ("untaught", untaught)):
            (tmp_path / f"{name}-{seed}.png").write_bytes(saved(page, compress_level=1))
            rows.append(f"{name}-{seed}.png,c-{seed},genuine,2026-09-01")
    (tmp_path / "list.csv").write_text("\n".join(rows))
    done = inkgate("evaluate", "list.csv", "--refs", 3, "--json", "--data", "data", cwd=tmp_path)
    [figures] = lines(done)
    assert "Left out" not in done.stderr
    assert (figures["Genuine: suspect %"]["value"], "EER %" in figures) == (0, False)
    assert figures["forgeries_per_thousand"][-1] == {"rate": 50, "genuine_percent": 100, "forged_percent": None}
    assert "may flatter" not in (tmp_path / "evaluation.html").read_text()

    (tmp_path / "list.csv").write_text("\n".join(rows).removesuffix("2026-09-01"))
    assert "untaught-31.png needs a sitting" in inkgate("evaluate", "list.csv", "--data", "data", cwd=tmp_path).stderr


def test_doctor_says_how_to_redo_a_calibration_of_another_release(tmp_path):
    config = Config.model_validate({"data": tmp_path / "data", "folder": {"path": tmp_path / "inbox"}})

    def said():
        return next(str(result) for result in examine_desk(config) if "calibration" in str(result))

    with Inkgate(config.data) as desk:
        enrol(desk, 1, count=3)
        Calibrations(desk.people, "an older model").install(b"of no use now")
        assert desk.check(genuine(1, 9), "c-1")[0].verdict == "match"
    assert "inkgate calibrate LIST.csv" in said()
    inkgate("calibrate", "--undo", "--data", config.data)
    assert "As shipped" in said()
