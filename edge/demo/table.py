"""The demo's table of verdicts, on the terminal."""

from edge.mqtt.messages import VerdictMessage

_VERDICT_ROW = "  {file:24} {claim:8} {verdict:10} {odds:>5}  {reason}"
_FIELD_ROW = "      {label:20} {name:8} {verdict:10} {odds:>5}"


def print_heading() -> None:
    """Print the names of the columns."""
    _print(
        _VERDICT_ROW, file="File", claim="Claim", verdict="Verdict", odds="Odds", reason="Reason (odds are log10 LR)"
    )


def print_verdict(verdict: VerdictMessage) -> None:
    """Print a row for the document and, on a taught form, one for each field."""
    _print(
        _VERDICT_ROW,
        file=verdict.file,
        claim=verdict.claim or "-",
        verdict=verdict.verdict,
        odds=_odds(verdict.log10_lr),
        reason=verdict.reason,
    )
    for field in verdict.fields:
        label = field.label if field.required else f"{field.label} (optional)"
        _print(_FIELD_ROW, label=label, name=field.name or "", verdict=field.verdict, odds=_odds(field.log10_lr))


def _odds(log10_lr: float | None) -> str:
    return "" if log10_lr is None else f"{log10_lr:+.1f}"


def _print(row: str, **cells: str) -> None:
    """Control characters are left out: a file's name must not steer the terminal."""
    line = "".join(character for character in row.format(**cells) if character.isprintable())
    print(line.rstrip(), flush=True)
