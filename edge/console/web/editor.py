"""The editor in which an admin marks a draft's fields, tries it on a scan, and sends it to the desks."""

import base64
from typing import Annotated, Literal

from fastapi import Form, Query, Response
from fastapi.responses import JSONResponse
from pydantic import ValidationError

from edge.console.cases.evidence import LinkedPicture, arranged
from edge.console.core import Console
from edge.console.sites import form_imaging
from edge.console.sites.drafts import Draft, fields_as_json, fields_from_json
from edge.console.web.downloads import picture_response, picture_type
from edge.console.web.guard import Routes
from edge.console.web.limits import LARGEST_UPLOAD
from edge.console.web.parameters import IdInPath, WithFiles
from edge.console.web.rendering import link, templates
from edge.console.web.visit import ThisVisit
from edge.errors import InkgateError
from edge.store.documents import Picture
from edge.store.form_checks import FIELD_KINDS, MAX_FORM_PAGES, RULES
from edge.strictness import Strictness

routes = Routes()


class EditorForm(WithFiles):
    """All that the editor's page holds, and the button that was pressed. Its file and `claim` are for a trial."""

    step: Literal["save", "try", "send", "discard"]
    fields: str = "[]"
    """In JSON."""
    claim: str = ""
    forgeries_per_thousand: float | None = None
    id_checks_per_hundred: float | None = None


@routes.get("/drafts/{draft_id}", "admin")
def show_editor(visit: ThisVisit, draft_id: IdInPath) -> Response:
    """A draft's blank pages with its fields."""
    draft = visit.console.drafts.get(draft_id)
    fields = fields_as_json(draft.form.fields)
    return visit.page("draft.html", draft=draft, fields=fields, rules=RULES, kinds=FIELD_KINDS)


@routes.get("/drafts/{draft_id}/blank", "admin")
def show_blank(visit: ThisVisit, draft_id: IdInPath, page: Annotated[int, Query(ge=1, le=MAX_FORM_PAGES)]) -> Response:
    """The image of one of a draft's blank pages."""
    return picture_response(visit.console.drafts.blank(draft_id, page))


@routes.post("/drafts/{draft_id}", "admin", LARGEST_UPLOAD)
def work_on_draft(visit: ThisVisit, draft_id: IdInPath, given: Annotated[EditorForm, Form()]) -> Response:
    """Discard a draft, or save it and then perhaps try it or send it."""
    drafts = visit.console.drafts
    draft = drafts.get(draft_id)
    list_of_forms = link("/forms", site=draft.site)
    if given.step == "discard":
        drafts.discard(draft, visit.login.name)
        return visit.go(list_of_forms, "The draft is discarded.")
    strictness = Strictness.checked(given.forgeries_per_thousand, given.id_checks_per_hundred)
    try:
        draft = drafts.save(draft_id, fields_from_json(given.fields), strictness)
    except ValidationError:
        raise InkgateError("Each field needs a label of up to 200 characters, and four numbers for its box") from None
    if given.step == "save":
        return visit.go(f"/drafts/{draft_id}", "The draft is saved. No desk has it yet.")
    if given.step == "try":
        return JSONResponse({"part": "trial", "html": _trial_html(visit.console, draft, given)})
    drafts.send(draft, visit.login.name)
    return visit.go(list_of_forms, f"The form {draft.form.name} is on its way to the desks of {draft.site}.")


def _trial_html(console: Console, draft: Draft, given: EditorForm) -> str:
    scans = given.read_files()
    if len(scans) != 1:
        raise InkgateError("Choose one scan to try")
    site_folder = console.sites.folder(draft.site)
    blanks = console.drafts.blanks(draft.id)
    trial = console.imaging.call(form_imaging.try_scan, site_folder, draft.form, blanks, scans[0].content, given.claim)
    evidence = arranged(trial.document, [_inline(picture) for picture in trial.pictures])
    return templates.get_template("trial.html").render(evidence=evidence)


def _inline(picture: Picture) -> LinkedPicture:
    """The pictures of a trial are not stored, so they travel inside its answer."""
    encoded = base64.b64encode(picture.image).decode()
    address = f"data:{picture_type(picture.image)};base64,{encoded}"
    return LinkedPicture(address, picture.role, picture.page, picture.finding)
