"""How much a browser may send at once."""

LARGEST_FORM = 64_000  # bytes
LARGEST_UPLOAD = 100_000_000  # bytes of a form with files
MOST_FILES = 50
