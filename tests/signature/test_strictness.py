import numpy as np
import pytest

from edge.api import Inkgate
from edge.config import load_config
from edge.errors import InkgateError
from edge.inference import shipped
from edge.judges.signature.rates import RateTable
from edge.strictness import DEFAULT_STRICTNESS, Strictness
from edge.synthetic.forms import saved
from edge.synthetic.order import APPLICANT, filled_order, scanned
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from tests.support.command import inkgate, lines
from tests.support.orders import teach
from tests.support.signers import forged, genuine

NEVER_RED = Strictness(id_checks_per_hundred=0)
STRICTEST = Strictness(forgeries_per_thousand=1, id_checks_per_hundred=20)
LAXEST = Strictness(forgeries_per_thousand=100, id_checks_per_hundred=0.1)


def checked(desk, strictness, file):
    with Inkgate(desk.database.folder, strictness=strictness) as chosen:
        return chosen.check(file, "c-1")[0]


def test_a_table_gives_the_rates_that_were_asked_for():
    rng = np.random.default_rng(0)
    honest, false = rng.normal(1.5, 1.4, 50_000), rng.normal(-1.5, 1.2, 50_000)
    table = RateTable.measured(honest, np.ones(50_000), false, np.ones(50_000))
    thresholds = table.thresholds(Strictness(forgeries_per_thousand=7, id_checks_per_hundred=3))
    assert np.mean(false >= thresholds.match) == pytest.approx(0.007, rel=0.1)
    assert np.mean(honest <= thresholds.suspect) == pytest.approx(0.03, rel=0.1)


def test_a_small_calibration_cannot_vouch_for_rare_errors():
    site, general = RateTable([0.5] * 7, [-0.5] * 8), RateTable([2] * 7, [-2] * 8)
    backed = site.backed_by(general, honest=100, forged=100)
    assert backed == RateTable([2, 2, 2, 2, 2, 0.5, 0.5], [-2, -2, -2, -2, -2, -0.5, -0.5, -0.5])


def test_the_choice_moves_the_verdict_but_not_the_odds_and_is_recorded(desk):
    table = RateTable.of(shipped("signature-decision"))
    lax, strict = table.thresholds(LAXEST), table.thresholds(STRICTEST)
    imitations = [saved(Signer(1).forge(0, error=error)) for error in np.arange(0.02, 0.5, 0.03)]
    odds = {file: desk.check(file, "c-1")[0].log10_lr for file in imitations}
    good = next(file for file in imitations if lax.match + 0.1 < odds[file] < strict.match - 0.1)
    poor = next(file for file in imitations if lax.suspect + 0.1 < odds[file] < strict.suspect - 0.1)
    verdicts = [checked(desk, strictness, file) for file in (good, poor) for strictness in (LAXEST, STRICTEST)]
    assert [verdict.verdict for verdict in verdicts] == ["match", "review", "review", "suspect"]
    assert [verdict.strictness for verdict in verdicts[:2]] == [LAXEST, STRICTEST]
    assert verdicts[0].log10_lr == verdicts[1].log10_lr
    assert desk.check(good, "c-1")[0].strictness == DEFAULT_STRICTNESS


def test_never_red_sends_forgers_and_strangers_to_review(desk):
    for file in (forged(1), genuine(20, 0)):
        verdict = checked(desk, NEVER_RED, file)
        assert (verdict.verdict, verdict.document) == ("review", "review")
        assert verdict.reason.startswith("Stroke shapes differ")
    assert checked(desk, NEVER_RED, genuine(1, 9)).verdict == "match"


def test_a_forms_choice_goes_before_the_desks_and_outlives_edits(desk):
    teach(desk, [APPLICANT])
    sheet = saved(scanned(filled_order({APPLICANT: Signer(1).forge(0)}, Writer(1))), compress_level=1)

    def edit(*options):
        return inkgate("forms", "edit", "order", *options, "--json", "--data", desk.database.folder)

    assert lines(edit("--id-checks-per-hundred", 0))[0]["strictness"] == NEVER_RED.model_dump()
    desk.forms.edit("order", [APPLICANT._replace(label="customer")])
    verdict = checked(desk, STRICTEST, sheet)
    assert (verdict.verdict, verdict.fields[0].verdict) == ("review", "review")
    assert verdict.strictness == Strictness(forgeries_per_thousand=1, id_checks_per_hundred=0)
    edit("--desk-strictness")
    assert checked(desk, STRICTEST, sheet).verdict == "suspect"


def test_the_command_line_goes_before_the_config(desk, tmp_path):
    (tmp_path / "scan.png").write_bytes(forged(1))
    (tmp_path / "desk.toml").write_text(
        f'data = "{desk.database.folder}"\n[folder]\npath = "inbox"\n'
        "[strictness]\nforgeries_per_thousand = 2\nid_checks_per_hundred = 5\n"
    )
    options = "--config", "desk.toml", "--claim", "c-1", "--json", "--id-checks-per-hundred", 0
    [verdict] = lines(inkgate("check", "scan.png", *options, cwd=tmp_path))
    assert verdict["verdict"] == "review"
    assert verdict["strictness"] == {"forgeries_per_thousand": 2, "id_checks_per_hundred": 0}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("forgeries_per_thousand = 0.01", "greater than or equal to 1"),
        ("id_checks_per_hundred = false", "valid number"),
        ("id_checks_per_hundred = nan", "finite"),
        ("forgeries_per_1000 = 5", "did you mean forgeries_per_thousand"),
    ],
)
def test_a_mistyped_choice_is_refused(tmp_path, line, message):
    (tmp_path / "desk.toml").write_text(f'[folder]\npath = "inbox"\n[strictness]\n{line}\n')
    with pytest.raises(InkgateError, match=message):
        load_config(tmp_path / "desk.toml", tmp_path / "data")
