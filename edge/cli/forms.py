"""`inkgate forms`: teach, correct and remove the forms of a desk or of a site."""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import console
from edge.cli.field_syntax import box_as_text, edited_fields, parse_field
from edge.cli.options import DEFAULT_DATA, Forgeries, IdChecks, Json, with_home_expanded
from edge.cli.output import print_table, tell
from edge.document.teach import Taught, Teacher
from edge.errors import InkgateError
from edge.page.forms.form import Form
from edge.store.database import DESK_FILE, Database
from edge.store.forms import Forms
from edge.strictness import NOT_CHOSEN, Strictness

commands = typer.Typer()
forms = typer.Typer(help="Teach the forms that a desk is handed, and where they are signed.", no_args_is_help=True)
commands.add_typer(forms, name="forms")

FIELD_HELP = (
    "A place to judge, as shares of the page from its top left corner. After the box may follow: page=N; "
    "rule=claimant (the default), staff, anybody, initials or search; kind=signature, handwriting or characters; "
    "optional or required. Separate them with commas."
)
Fields = Annotated[list[str] | None, typer.Option("--field", metavar="LABEL=X,Y,WIDTH,HEIGHT", help=FIELD_HELP)]
Replace = Annotated[bool, typer.Option("--replace", help="Teach anew a name that is taught already.")]
Site = Annotated[str | None, typer.Option("--site", metavar="SITE", help="At the console: the forms of this site.")]
Data = Annotated[
    Path | None, typer.Option("--data", metavar="DIR", help="The desk's data folder; with --site, the console's.")
]


FIELD_COLUMNS = ("", "Field", "Page", "Box", "Rule", "Required", "Kind")


def _teacher(data: Path | None, site: str | None, *, create: bool = False) -> AbstractContextManager[Teacher]:
    """The teacher of a desk's forms or of a site's. Only teaching may `create` a data folder or a site."""
    if site is None:
        folder = data or Path(os.environ.get("INKGATE_DATA") or DEFAULT_DATA)
        return _desk_teacher(with_home_expanded(folder), create)
    folder = data or Path(os.environ.get("INKGATE_CONSOLE_DATA") or console.DEFAULT_CONSOLE_DATA)
    return _site_teacher(with_home_expanded(folder), site, create)


@contextmanager
def _desk_teacher(data: Path, create: bool) -> Iterator[Teacher]:
    from edge.console.store import CONSOLE_FILE

    if not (data / DESK_FILE).exists():
        if (data / CONSOLE_FILE).exists():
            raise InkgateError(f"{data} is a console's data folder: say whose forms with --site")
        if not create:
            raise InkgateError(f"{data} is not a desk's data folder")
    with closing(Database(data)) as database:
        yield Teacher(Forms(database))


@contextmanager
def _site_teacher(data: Path, site: str, create: bool) -> Iterator[Teacher]:
    with console.opened_console(data) as opened:
        known_sites = opened.sites.names()
        if site not in known_sites:
            problem = f"The console has not heard of a site {site}; it knows {', '.join(known_sites) or 'none'}"
            if not create:
                raise InkgateError(problem)
            tell(f"{problem}. The form will wait for the site's desks")
        yield Teacher(opened.sites.forms(site), console.AUTHOR)


def _as_json(form: Form) -> dict[str, object]:
    fields = [field._asdict() for field in form.fields]
    return {"name": form.name, "pages": form.pages, "fields": fields, "strictness": form.strictness.model_dump()}


def _print_fields(form: Form) -> None:
    rows = []
    for number, field in enumerate(form.fields, 1):
        required = "yes" if field.required else "no"
        rows.append((number, field.label, field.page, box_as_text(field), field.rule, required, field.kind))
    print_table(FIELD_COLUMNS, rows)
    if form.strictness != NOT_CHOSEN:
        print(f"Strictness: {form.strictness.in_words()}.")


def _print_taught(taught: Taught, as_json: bool) -> None:
    form = taught.form
    if as_json:
        print(json.dumps(_as_json(form) | {"proposed": taught.proposed, "alike": taught.alike, "notes": taught.notes}))
        return
    print(f"Taught {form.name}, with {form.pages} {'page' if form.pages == 1 else 'pages'}.")
    _print_fields(form)
    for note in taught.notes:
        print(f"{note}.")


@forms.command()
def add(
    name: str,
    blank: Annotated[list[Path], typer.Argument(help="A PDF or a scan, or one for each page.")],
    field_texts: Fields = None,
    replace: Replace = False,
    forgeries: Forgeries = None,
    id_checks: IdChecks = None,
    site: Site = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Teach a form from its blank. Without --field, the signature fields of a fillable PDF are taken."""
    fields = [parse_field(text) for text in field_texts or []]
    strictness = Strictness.checked(forgeries, id_checks)
    with _teacher(data, site, create=True) as teacher:
        taught = teacher.add(name, blank, fields, replace=replace, strictness=strictness)
    _print_taught(taught, as_json)


@forms.command()
def learn(
    name: str,
    scans: Annotated[list[Path], typer.Argument(help="Five or more filled-in copies.")],
    field_texts: Fields = None,
    pages: Annotated[int | None, typer.Option(min=1, help="Pages of one copy, where a file holds several.")] = None,
    replace: Replace = False,
    forgeries: Forgeries = None,
    id_checks: IdChecks = None,
    site: Site = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Teach a form from filled-in copies. Without --field, the places where people signed are taken."""
    fields = [parse_field(text) for text in field_texts or []]
    strictness = Strictness.checked(forgeries, id_checks)
    with _teacher(data, site, create=True) as teacher:
        taught = teacher.learn(name, scans, fields, pages=pages, replace=replace, strictness=strictness)
    _print_taught(taught, as_json)


@forms.command()
def edit(
    name: str,
    field_texts: Fields = None,
    rename: Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="Give a field another label.")] = None,
    drop: Annotated[list[str] | None, typer.Option(metavar="LABEL", help="Remove a field.")] = None,
    forgeries: Forgeries = None,
    id_checks: IdChecks = None,
    as_desk: Annotated[bool, typer.Option("--desk-strictness", help="Drop the form's own strictness.")] = False,
    site: Site = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Correct a form's fields. --field adds one, or changes only what it names: --field witness=rule=anybody."""
    strictness = Strictness.checked(forgeries, id_checks)
    if not (field_texts or rename or drop or as_desk or strictness != NOT_CHOSEN):
        raise InkgateError("Say what to change with --field, --rename or --drop, or give a strictness")
    with _teacher(data, site) as teacher:
        form = teacher.get(name)
        fields = edited_fields(form, drop=drop or [], rename=rename or [], change=field_texts or [])
        if not as_desk:
            strictness = strictness.over(form.strictness)
        form = teacher.edit(name, fields, strictness)
    if as_json:
        print(json.dumps(_as_json(form)))
    else:
        _print_fields(form)


@forms.command("list")
def list_forms(site: Site = None, data: Data = None, as_json: Json = False) -> None:
    """List the taught forms."""
    with _teacher(data, site) as teacher:
        taught = teacher.list()
    if as_json:
        for form in taught:
            print(json.dumps(_as_json(form)))
    else:
        rows = [(form.name, form.pages, ", ".join(field.label for field in form.fields)) for form in taught]
        print_table(("Form", "Pages", "Fields"), rows)


@forms.command()
def show(
    name: str,
    out: Annotated[Path | None, typer.Argument(metavar="OUT.png", help="Later pages go to OUT-2.png etc.")] = None,
    site: Site = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """List a form's fields, and draw them on its blank."""
    with _teacher(data, site) as teacher:
        form = teacher.get(name)
        files = _save_pictures(teacher, name, out) if out else []
    if as_json:
        print(json.dumps(_as_json(form) | {"pictures": files}))
        return
    _print_fields(form)
    if files:
        print(f"Drawn in {', '.join(files)}.")
    else:
        print("To draw them on the blank, add a file name such as form.png.")


def _save_pictures(teacher: Teacher, name: str, out: Path) -> list[str]:
    """Draw each page of the form in a file of its own, and return the files' names."""
    from edge.judges.picture import save_picture

    return [str(save_picture(picture, out, page)) for page, picture in enumerate(teacher.show(name), 1)]


@forms.command()
def remove(name: str, site: Site = None, data: Data = None, as_json: Json = False) -> None:
    """Forget a form. Its sheets are then judged as any other paper."""
    with _teacher(data, site) as teacher:
        teacher.remove(name)
    print(json.dumps({"name": name, "removed": True}) if as_json else "Removed.")
