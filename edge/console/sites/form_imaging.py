"""The form editor's work on images. Like all in `imaging`, it runs in the child process."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from edge.errors import Refused
from edge.page.forms.form import Field, Form
from edge.store.database import Database
from edge.store.documents import Document, Picture
from edge.store.forms import Forms


class PreparedForm(NamedTuple):
    """What a draft starts from."""

    blanks: list[bytes]
    fields: tuple[Field, ...]
    """Proposals; there may be none."""
    notes: list[str]
    """What to tell the user."""


class TrialResult(NamedTuple):
    """The verdict on a scan that was tried, with its evidence."""

    document: Document
    pictures: list[Picture]


def prepare(site_folder: Path, name: str, files: Sequence[bytes], filled_in: bool, pages: int | None) -> PreparedForm:
    """The blank pages of a form, from its blank or from filled-in copies of `pages` pages each. Stores nothing."""
    from edge.document.teach import Teacher, learn_print, read_print, without_empty_pages

    try:
        blanks, fields = learn_print(files, pages, site_folder) if filled_in else read_print(files)
    except Refused as refusal:  # it may speak of the command line's option
        raise Refused(str(refusal).replace("--pages", "the pages in one copy")) from refusal
    form, kept, notes = without_empty_pages(Form(name, len(blanks), tuple(fields)), blanks)
    if not kept:
        raise Refused("The blank has too little print to be recognised")
    if form.fields:
        notes.append("The fields are proposals. Check where they lie and who must sign each")
    with closing(Database(site_folder)) as database:
        alike = Teacher(Forms(database)).alike(name, kept)
    if alike:
        notes.append(f"It has a page that looks like one of {', '.join(alike)}: a desk may take one for the other")
    return PreparedForm(kept, form.fields, notes)


def try_scan(site_folder: Path, form: Form, blanks: Sequence[bytes], scan: bytes, claim: str) -> TrialResult:
    """What a desk with the site's people, and only this form, would make of a scan. Stores nothing of the scan."""
    from edge.api import Inkgate
    from edge.document.claims import Claim, as_name
    from edge.document.examine import Settings, Submission, examine

    with (
        Inkgate(site_folder) as site,
        tempfile.TemporaryDirectory(dir=site_folder) as folder,
        closing(Database(Path(folder))) as scratch,
    ):
        site.records.forms = Forms(scratch)
        site.records.forms.add(form, blanks)
        submission = Submission([scan], claims=[Claim("the trial", as_name(claim))])
        found = examine(site.records, submission, Settings(pictures="evidence"))
    return TrialResult(Document.of(found.verdicts, findings=found.pictured), found.pictures)
