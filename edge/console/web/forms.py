"""A site's taught forms, and the editor in which an admin drafts, tries and sends one."""

import base64
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError
from starlette.responses import JSONResponse, Response

from edge import names
from edge.console.cases.evidence import Placed, arranged
from edge.console.sites import form_imaging
from edge.console.sites.drafts import Draft, fields_as_json, fields_from_json
from edge.console.web.pages import LARGEST_UPLOAD, Routes, Visit, link, templates
from edge.console.web.review import picture_response
from edge.errors import InkgateError
from edge.mqtt.topics import Label
from edge.store.documents import Picture
from edge.store.form_checks import FIELD_KINDS, MAX_FORM_PAGES, RULES
from edge.strictness import Strictness

routes = Routes()


class FormsQuery(BaseModel):
    site: Label | None = None


class FormQuery(BaseModel):
    site: Label
    name: Annotated[str, AfterValidator(names.checked)]


class Upload(FormQuery):
    filled_in: bool = False
    pages: int | None = Field(default=None, ge=1, le=MAX_FORM_PAGES, title="Pages in one copy")
    replace: bool = False


class BlankPage(BaseModel):
    page: int = Field(ge=1, le=MAX_FORM_PAGES)


class Editing(BaseModel):
    step: Literal["save", "try", "send", "discard"]
    fields: str = "[]"
    """In JSON."""
    claim: str = ""
    forgeries_per_thousand: float | None = None
    id_checks_per_hundred: float | None = None


@routes.add("GET", "/forms", "viewer")
def list_forms(visit: Visit) -> Response:
    console = visit.console
    if not (sites := console.sites.names()):
        return visit.page("forms.html", sites=sites)
    site = visit.site(visit.fields(FormsQuery).site or sites[0])
    forms = console.sites.forms(site)
    newest_change = forms.change_id(forms.revision()) or ""
    desks: dict[str, list[str]] = {"current": [], "behind": [], "apart": []}
    for view in console.desks.all(site=site):
        followed = view.status.forms if view.status else None
        state = "apart" if not followed else "current" if followed.position.id == newest_change else "behind"
        desks[state].append(view.desk.address.desk)
    drafts = console.drafts.of_site(site)
    return visit.page("forms.html", sites=sites, site=site, forms=forms.all(), drafts=drafts, desks=desks)


@routes.add("POST", "/forms/upload", "admin", LARGEST_UPLOAD)
def upload(visit: Visit) -> Response:
    given, console = visit.fields(Upload), visit.console
    site = visit.site(given.site)
    if console.sites.forms(site).get(given.name) and not given.replace:
        raise InkgateError(f"There is a form {given.name} already. Edit it, or tick that this is to replace it")
    files = [content for _, content in visit.files()]
    if not files:
        raise InkgateError("Choose a file")
    prepared = console.enrolment.imaging.call(
        form_imaging.prepare, console.sites.folder(site), given.name, files, given.filled_in, given.pages
    )
    draft_id = console.drafts.begin(site, given.name, prepared.blanks, prepared.fields, visit.login.name)
    return visit.go(f"/drafts/{draft_id}", *(f"{note}." for note in prepared.notes))


@routes.add("POST", "/forms/edit", "admin")
def edit(visit: Visit) -> Response:
    given = visit.fields(FormQuery)
    forms = visit.console.sites.forms(visit.site(given.site))
    with forms.database.transaction():
        form = forms.require(given.name)
        draft_id = visit.console.drafts.begin(
            given.site, form.name, forms.blanks(form.name), form.fields, visit.login.name
        )
    return visit.go(f"/drafts/{draft_id}")


@routes.add("POST", "/forms/remove", "admin")
def remove(visit: Visit) -> Response:
    given = visit.fields(FormQuery)
    visit.console.sites.forms(visit.site(given.site)).remove(given.name, visit.login.name)
    return visit.go(link("/forms", site=given.site), f"The form {given.name} is removed.")


@routes.add("GET", "/drafts/{n:int}", "admin")
def editor(visit: Visit) -> Response:
    draft = visit.console.drafts.get(visit.number)
    return visit.page(
        "draft.html", draft=draft, fields=fields_as_json(draft.form.fields), rules=RULES, kinds=FIELD_KINDS
    )


@routes.add("GET", "/drafts/{n:int}/blank", "admin")
def blank(visit: Visit) -> Response:
    return picture_response(visit.console.drafts.blank(visit.number, visit.fields(BlankPage).page))


def _inline(picture: Picture) -> Placed:
    """The pictures of a trial are not stored, so they travel inside its answer."""
    address = f"data:{picture_response(picture.image).media_type};base64,{base64.b64encode(picture.image).decode()}"
    return Placed(address, picture.role, picture.page, picture.finding)


def _trial(visit: Visit, draft: Draft, claim: str) -> Response:
    console = visit.console
    scans = [content for _, content in visit.files()]
    if len(scans) != 1:
        raise InkgateError("Choose one scan to try")
    document, pictures = console.enrolment.imaging.call(
        form_imaging.try_scan,
        console.sites.folder(draft.site),
        draft.form,
        console.drafts.blanks(draft.id),
        scans[0],
        claim,
    )
    evidence = arranged(document, [_inline(picture) for picture in pictures])
    return JSONResponse({"part": "trial", "html": templates.get_template("trial.html").render(evidence=evidence)})


@routes.add("POST", "/drafts/{n:int}", "admin", LARGEST_UPLOAD)
def work_on_draft(visit: Visit) -> Response:
    given, drafts = visit.fields(Editing), visit.console.drafts
    draft = drafts.get(visit.number)
    listing = link("/forms", site=draft.site)
    if given.step == "discard":
        drafts.discard(draft, visit.login.name)
        return visit.go(listing, "The draft is discarded.")
    strictness = Strictness.checked(given.forgeries_per_thousand, given.id_checks_per_hundred)
    try:
        draft = drafts.save(draft.id, fields_from_json(given.fields), strictness)
    except ValidationError:
        raise InkgateError("Each field needs a label of up to 200 characters, and four numbers for its box") from None
    if given.step == "try":
        return _trial(visit, draft, given.claim)
    if given.step == "save":
        return visit.go(f"/drafts/{draft.id}", "The draft is saved. No desk has it yet.")
    drafts.send(draft, visit.login.name)
    return visit.go(listing, f"The form {draft.form.name} is on its way to the desks of {draft.site}.")
