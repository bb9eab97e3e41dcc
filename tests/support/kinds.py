from edge.synthetic.forms import saved
from edge.synthetic.writing import Writer
from tests.support.notes import design, photo

# For each kind but signatures: a name, and a function from the attempt to a file.
OTHER_KINDS = {
    "handwriting": ("c-5", lambda attempt: saved(Writer(1).page(attempt, lines=4, width=1600))),
    "characters": ("c-6", lambda attempt: saved(Writer(1).row(attempt))),
    "banknote": ("10", lambda attempt: saved(photo(design(0, 10), attempt))),
}
