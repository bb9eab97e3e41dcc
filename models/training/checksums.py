"""List the models' checksums anew, after one has changed: python -m models.training.checksums"""

from edge.inference import CHECKSUMS, SHIPPED, checksum_line


def current_checksums() -> bytes:
    """What the list should hold: a line for each file in `models/` that is neither code nor a card."""
    paths = sorted(path for path in SHIPPED.glob("[!.]*.*") if path.suffix not in (".py", ".md"))
    return b"".join(checksum_line(path.name, path.read_bytes()) + b"\n" for path in paths)


def write_checksums() -> None:
    """Recipes call this after each file that they write, since their next step may load it."""
    CHECKSUMS.write_bytes(current_checksums())


if __name__ == "__main__":
    write_checksums()
