"""Time a signature check by stage, through the API and through the command line. python -m benchmarks.signatures"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2

from benchmarks.baselines import decode_ms, median_ms, signet_ms
from benchmarks.daemon import scanned
from benchmarks.rig import enrol
from edge.api import Inkgate
from edge.judges.signature.scorer import Questioned, SignatureScorer
from edge.page.decode import read_pages
from edge.page.signatures import find_signatures
from edge.synthetic.forms import saved
from edge.synthetic.strokes import Signer


def stages(desk: Inkgate, files: list[bytes]) -> str:
    scales = SignatureScorer(desk.judge("signature").gallery)
    person, pages = scales.enrolled("c-0"), [next(read_pages(file)) for file in files[:10]]
    assert person
    signatures = [Questioned.of(find_signatures(page)[0]) for page in pages]
    times = {
        "decode": median_ms(lambda file: next(read_pages(file)), files[:10]),
        "find and lift": median_ms(find_signatures, pages),
        "traits": median_ms(lambda signature: signature.traits, signatures),
        "compare": median_ms(lambda signature: scales.compare(signature, person), signatures),
    }
    return ", ".join(f"{stage} {ms:.1f}" for stage, ms in times.items())


def command_ms(folder: Path, files: list[bytes], kind: str = "signature", claim: str = "c-0") -> float:
    """A whole `inkgate check`, from its start to its end."""
    for index, file in enumerate(files):
        (folder / str(index)).write_bytes(file)
    command = [sys.executable, "-m", "edge", "check", "--json", "--data", "data", "--kind", kind, "--claim", claim]
    command += map(str, range(len(files)))
    return median_ms(lambda _: subprocess.run(command, cwd=folder, capture_output=True), range(3))


def main() -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    cv2.setNumThreads(1)
    crops, pages = [saved(Signer(0).sign(10 + n)) for n in range(120)], [scanned(10 + n) for n in range(20)]
    large = [scanned(10 + n, 600, colour=True) for n in range(5)]
    inputs = {
        "Crop": (crops, signet_ms(), "SigNet passes"),
        "Crop at 600 dpi": ([saved(Signer(0).sign(10 + n, 600), 600) for n in range(40)], signet_ms(), "SigNet passes"),
        "A4, 300 dpi grey": (pages, decode_ms(pages), "decodings"),
        "A4, 600 dpi colour": (large, decode_ms(large), "decodings"),
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        enrol(folder / "data", 3)
        with Inkgate(folder / "data") as desk:
            for name, (files, baseline, unit) in inputs.items():
                api = median_ms(lambda file: desk.check(file, "c-0"), files)
                start = command_ms(folder, files[:1])
                each = (command_ms(folder, files) - start) / (len(files) - 1)
                print(f"{name}: API {api:.1f} ms = {api / baseline:.2f} {unit} of {baseline:.1f} ms")
                print(f"  {stages(desk, files)}")
                print(
                    f"  command line {each:.1f} ms = {each / baseline:.2f}; first verdict {start:.0f} ms",
                    flush=True,
                )
        alone = command_ms(folder, crops)
        os.sched_setaffinity(0, cores)
        print(f"{len(crops)} crops: {alone:.0f} ms on one core, {command_ms(folder, crops):.0f} ms on {len(cores)}")


if __name__ == "__main__":
    main()
