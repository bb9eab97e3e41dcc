"""Compares another build's `inkgate` with this one: python -m tests.support.same_verdicts COMMAND..."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from edge.synthetic.forms import form, saved
from edge.synthetic.strokes import Signer

TOLERANCE = 0.1  # in log10 LR


def verdicts(command, folder, data):
    """Each build enrols for itself."""
    subprocess.run(
        [*command, "enroll", "--data", data, "--from", "people.csv"], cwd=folder, check=True, stdout=subprocess.DEVNULL
    )
    done = subprocess.run(
        [*command, "check", "--data", data, "--json", "--from", "sheets.csv"], cwd=folder, stdout=subprocess.PIPE
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


with tempfile.TemporaryDirectory() as folder:
    one, two = Signer(1), Signer(2)
    people = {f"{s.seed}-{n}.png": (saved(s.sign(n)), f"c-{s.seed}") for s in (one, two) for n in range(3)}
    sheets = {
        "genuine.png": (saved(one.sign(10)), "c-1"),
        "forged.jpg": (saved(one.forge(0), file_format="JPEG"), "c-1"),
        "stranger.tif": (saved(Signer(3).sign(0), file_format="TIFF"), "c-2"),
        "search.png": (saved(two.sign(10)), ""),
        "form.pdf": (saved(form(two.sign(11), "c-2"), file_format="PDF"), "c-2"),
        "unsigned.png": (saved(form()), "c-1"),
        "broken.png": (saved(one.sign(12))[:2000], "c-1"),
    }
    for name, header, files in (("people.csv", "file,name", people), ("sheets.csv", "file,claim", sheets)):
        Path(folder, name).write_text("\n".join([header, *(f"{file},{who}" for file, (_, who) in files.items())]))
        for file, (content, _) in files.items():
            Path(folder, file).write_bytes(content)
    here, there = verdicts([sys.executable, "-m", "edge"], folder, "here"), verdicts(sys.argv[1:], folder, "there")

assert len(here) == len(sheets)
for ours, theirs in zip(here, there, strict=True):
    print(f"{ours['file']:14}", *(f"{v['verdict']:>11} {v['log10_lr']!s:>7}" for v in (ours, theirs)))
for ours, theirs in zip(here, there, strict=True):
    assert ours["verdict"] == theirs["verdict"]
    assert abs((ours["log10_lr"] or 0) - (theirs["log10_lr"] or 0)) <= TOLERANCE
print("The verdicts are the same.")
