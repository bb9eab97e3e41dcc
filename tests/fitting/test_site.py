import pytest

from edge.api import Inkgate
from edge.synthetic.forms import saved
from edge.synthetic.strokes import Signer
from tests.support.command import inkgate, lines
from tests.support.signers import enrol, genuine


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
    for part in ("DET curve", "Calibration", "descriptors: distance", "absent.png"):
        assert part in report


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
