"""`inkgate forms`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli import console
from edge.cli.options import DEFAULT_DATA, Forgeries, IdChecks, Json
from edge.cli.output import print_table
from edge.errors import InkgateError
from edge.strictness import NOT_CHOSEN, Strictness

if TYPE_CHECKING:
    from edge.document.teach import Taught, Teacher
    from edge.page.forms.form import Field, Form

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


@contextmanager
def _teacher(data: Path | None, site: str | None, create: bool = False) -> Iterator[Teacher]:
    """The teacher of a desk's forms or of a site's. Only teaching may `create` a data folder or a site."""
    from edge.console.store import CONSOLE_FILE
    from edge.document.teach import Teacher
    from edge.store.database import DESK_FILE, Database
    from edge.store.forms import Forms

    if site is not None:
        with console.opened_console(data or Path(os.environ.get("INKGATE_CONSOLE_DATA") or console.DATA)) as opened:
            known = opened.sites.names()
            if site not in known:
                unknown = f"The console has not heard of a site {site}; it knows {', '.join(known) or 'none'}"
                if not create:
                    raise InkgateError(unknown)
                print(f"inkgate: {unknown}. The form will wait for the site's desks", file=sys.stderr)
            yield Teacher(opened.sites.forms(site), console.BY)
        return
    data = data or Path(os.environ.get("INKGATE_DATA") or DEFAULT_DATA)
    if not (data / DESK_FILE).exists():
        if (data / CONSOLE_FILE).exists():
            raise InkgateError(f"{data} is a console's data folder: say whose forms with --site")
        if not create:
            raise InkgateError(f"{data} is not a desk's data folder")
    with closing(Database(data)) as database:
        yield Teacher(Forms(database))


def _parsed(texts: list[str] | None) -> list[Field]:
    from edge.cli.field_syntax import parse_field

    return [parse_field(text) for text in texts or []]


def _as_json(form: Form) -> dict[str, object]:
    fields = [field._asdict() for field in form.fields]
    return {"name": form.name, "pages": form.pages, "fields": fields, "strictness": form.strictness.model_dump()}


def _print_form(form: Form, as_json: bool, **more: object) -> None:
    from edge.cli.field_syntax import box_as_text

    if as_json:
        print(json.dumps(_as_json(form) | more))
        return
    rows = [
        (number, field.label, field.page, box_as_text(field), field.rule, "yes" if field.required else "no", field.kind)
        for number, field in enumerate(form.fields, 1)
    ]
    print_table(("", "Field", "Page", "Box", "Rule", "Required", "Kind"), rows)
    if form.strictness != NOT_CHOSEN:
        print(f"Strictness: {form.strictness.in_words()}.")


def _print_taught(taught: Taught, as_json: bool) -> None:
    form = taught.form
    if not as_json:
        print(f"Taught {form.name}, with {form.pages} {'page' if form.pages == 1 else 'pages'}.")
    _print_form(form, as_json, proposed=taught.proposed, alike=taught.alike, notes=taught.notes)
    if not as_json:
        for note in taught.notes:
            print(f"{note}.")


@forms.command()
def add(
    name: str,
    blank: Annotated[list[Path], typer.Argument(help="A PDF or a scan, or one for each page.")],
    field: Fields = None,
    replace: Replace = False,
    forgeries: Forgeries = None,
    id_checks: IdChecks = None,
    site: Site = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Teach a form from its blank. Without --field, the signature fields of a fillable PDF are taken."""
    fields = _parsed(field)
    strictness = Strictness.checked(forgeries, id_checks)
    with _teacher(data, site, create=True) as teacher:
        _print_taught(teacher.add(name, blank, fields, replace=replace, strictness=strictness), as_json)


@forms.command()
def learn(
    name: str,
    scans: Annotated[list[Path], typer.Argument(help="Five or more filled-in copies.")],
    field: Fields = None,
    pages: Annotated[int | None, typer.Option(min=1, help="Pages of one copy, where a file holds several.")] = None,
    replace: Replace = False,
    forgeries: Forgeries = None,
    id_checks: IdChecks = None,
    site: Site = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Teach a form from filled-in copies. Without --field, the places where people signed are taken."""
    fields = _parsed(field)
    strictness = Strictness.checked(forgeries, id_checks)
    with _teacher(data, site, create=True) as teacher:
        _print_taught(teacher.learn(name, scans, fields, pages=pages, replace=replace, strictness=strictness), as_json)


@forms.command()
def edit(
    name: str,
    field: Fields = None,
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
    from edge.cli.field_syntax import edited_fields

    strictness = Strictness.checked(forgeries, id_checks)
    if not (field or rename or drop or as_desk or strictness != NOT_CHOSEN):
        raise InkgateError("Say what to change with --field, --rename or --drop, or give a strictness")
    with _teacher(data, site) as teacher:
        form = teacher.get(name)
        fields = edited_fields(form, drop=drop or [], rename=rename or [], change=field or [])
        _print_form(teacher.edit(name, fields, strictness if as_desk else strictness.over(form.strictness)), as_json)


@forms.command("list")
def list_forms(site: Site = None, data: Data = None, as_json: Json = False) -> None:
    """The taught forms."""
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
    _print_form(form, as_json, pictures=files)
    if not as_json:
        print(
            f"Drawn in {', '.join(files)}." if files else "To draw them on the blank, add a file name such as form.png."
        )


def _save_pictures(teacher: Teacher, name: str, out: Path) -> list[str]:
    from edge.judges.picture import save_picture

    return [str(save_picture(picture, out, page)) for page, picture in enumerate(teacher.show(name), 1)]


@forms.command()
def remove(name: str, site: Site = None, data: Data = None, as_json: Json = False) -> None:
    """Forget a form. Its sheets are then judged as any other paper."""
    with _teacher(data, site) as teacher:
        teacher.remove(name)
    print(json.dumps({"name": name, "removed": True}) if as_json else "Removed.")
