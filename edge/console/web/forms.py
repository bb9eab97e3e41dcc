"""A site's taught forms: their list, and how a draft of one is begun."""

from typing import Annotated

from fastapi import Form, Query, Response
from pydantic import Field

from edge.console.core import Console
from edge.console.sites import form_imaging
from edge.console.web.guard import Routes
from edge.console.web.limits import LARGEST_UPLOAD
from edge.console.web.parameters import NameAtSite, SiteChoice, WithFiles
from edge.console.web.rendering import link
from edge.console.web.visit import ThisVisit
from edge.errors import InkgateError
from edge.store.form_checks import MAX_FORM_PAGES

routes = Routes()


class BlankUpload(NameAtSite, WithFiles):
    """A new form's blank, or `filled_in` copies of it that have `pages` pages each."""

    filled_in: bool = False
    pages: int | None = Field(default=None, ge=1, le=MAX_FORM_PAGES)
    replace: bool = False


@routes.get("/forms", "viewer")
def list_forms(visit: ThisVisit, given: Annotated[SiteChoice, Query()]) -> Response:
    """A site's forms and drafts, and which of its desks have the forms."""
    console = visit.console
    sites = console.sites.names()
    if not sites:
        return visit.page("forms.html", sites=sites)
    site = visit.known_site(given.site or sites[0])
    return visit.page(
        "forms.html",
        sites=sites,
        site=site,
        forms=console.sites.forms(site).all(),
        drafts=console.drafts.of_site(site),
        desks=_desks_by_state(console, site),
    )


def _desks_by_state(console: Console, site: str) -> dict[str, list[str]]:
    """The names of the desks that have all the site's forms, that are behind, and that take no forms from it."""
    forms = console.sites.forms(site)
    newest_change = forms.change_id(forms.revision()) or ""
    desks: dict[str, list[str]] = {"current": [], "behind": [], "apart": []}
    for view in console.desks.all(site=site):
        if not view.status or not view.status.forms:
            state = "apart"
        elif view.status.forms.position.id == newest_change:
            state = "current"
        else:
            state = "behind"
        desks[state].append(view.desk.address.desk)
    return desks


@routes.post("/forms/upload", "admin", LARGEST_UPLOAD)
def upload_form(visit: ThisVisit, given: Annotated[BlankUpload, Form()]) -> Response:
    """Begin a draft from uploaded files, and open it in the editor."""
    console = visit.console
    site = visit.known_site(given.site)
    if console.sites.forms(site).get(given.name) and not given.replace:
        raise InkgateError(f"There is a form {given.name} already. Edit it, or tick that this is to replace it")
    files = [file.content for file in given.read_files()]
    if not files:
        raise InkgateError("Choose a file")
    site_folder = console.sites.folder(site)
    prepared = console.imaging.call(form_imaging.prepare, site_folder, given.name, files, given.filled_in, given.pages)
    draft_id = console.drafts.begin(site, given.name, prepared.blanks, prepared.fields, visit.login.name)
    notes = [f"{note}." for note in prepared.notes]
    return visit.go(f"/drafts/{draft_id}", *notes)


@routes.post("/forms/edit", "admin")
def edit_form(visit: ThisVisit, given: Annotated[NameAtSite, Form()]) -> Response:
    """Begin a draft from a form that is in use, and open it in the editor."""
    site = visit.known_site(given.site)
    forms = visit.console.sites.forms(site)
    with forms.database.transaction():
        form = forms.require(given.name)
        blanks = forms.blanks(form.name)
        draft_id = visit.console.drafts.begin(site, form.name, blanks, form.fields, visit.login.name)
    return visit.go(f"/drafts/{draft_id}")


@routes.post("/forms/remove", "admin")
def remove_form(visit: ThisVisit, given: Annotated[NameAtSite, Form()]) -> Response:
    """Remove a form from a site and its desks."""
    site = visit.known_site(given.site)
    visit.console.sites.forms(site).remove(given.name, visit.login.name)
    return visit.go(link("/forms", site=site), f"The form {given.name} is removed.")
