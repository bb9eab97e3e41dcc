"""A desk's copy of its site's people, kept up by the console's log of changes."""

from edge.errors import InkgateError
from edge.mqtt.messages import Change, Changes, Position
from edge.store.people import People, Reference, digest_of
from edge.store.site_people import SitePeople


def has_target(people: People, removal: Change) -> bool:
    """Whether there is anything to do for a removal. A person who is not enrolled may still be on scans."""
    return removal.change == "remove" or people.owner_of(removal.reference) == removal.name


def apply(people: People, change: Change) -> None:
    """Make one change, at the console or at a desk. Raises InkgateError if it cannot be made."""
    name = change.name
    by = change.by
    match change.change:
        case "enrol" if change.kind and change.image:
            people.add(name, change.kind, change.image, by, change.signed)
        case "staff":
            people.set_staff(name, change.staff, by)
        case "remove":
            people.erase(name, by)
        case "remove reference":
            people.remove_reference(change.reference or "", by)
        case "account":
            people.set_account(name, change.signers, change.required, by)
        case "remove account":
            people.remove_account(name, by)


class Replica:
    """Applies the site's changes to a desk's people.

    References that the site does not know, from before the desk joined, stay in use and count as unshared.
    """

    def __init__(self, people: People) -> None:
        self._people = people
        self._site = SitePeople(people)
        self._unshared_count: int | None = None

    def position(self) -> Position:
        """The last change that the desk has taken."""
        place = self._site.position()
        return Position(number=place.number, id=place.id)

    def unshared_count(self) -> int:
        """How many references the desk holds and its site does not. They are counted again only after a change."""
        if self._unshared_count is None:
            self._unshared_count = self._site.unshared_count()
        return self._unshared_count

    def unshared(self, count: int) -> list[Reference]:
        """The oldest of the references that the desk holds and its site does not."""
        return self._site.unshared(count)

    def receive(self, batch: Changes) -> bool:
        """Apply a batch if it is the next one, and return whether it was.

        A change that cannot be made is recorded as a conflict, and does not hold up those behind it.
        """
        position = self.position()
        starts_again = batch.since.number == 0
        if batch.until == position or not (starts_again or batch.since == position):
            return False
        database = self._people.database
        with database.transaction():
            if starts_again:
                self._start_again()
            for change in batch.changes:
                try:
                    self._take(change)
                except InkgateError as error:
                    conflict = {"change": change.change, "name": change.name, "reason": str(error)}
                    self._people.ledger.append("conflict", conflict)
            self._site.advance(batch.until.number, batch.until.id)
        if any(change.change.startswith("remove") for change in batch.changes):
            database.flush_erased()
        self._unshared_count = None
        return True

    def _start_again(self) -> None:
        """The console does not know our place in its log. If it was restored, it needs its removals back."""
        self._site.forget_shared()
        for removal in self._site.removals():
            self._people.ledger.append("removed before", {"removal": removal})

    def _take(self, sent: Change) -> None:
        change = sent.model_copy(update={"by": f"console: {sent.by}"})
        if change.change == "enrol":
            self._enrol(change)
        elif change.change in ("remove", "remove reference"):
            # It is kept as it was sent, or its seal would not fit when it is handed back.
            if self._site.note_removal(sent.id, sent.model_dump_json(), sent.undoes):
                self._remove(change)
        elif change.change == "account":
            self._set_account(change)
        elif self._people.find(change.name) or self._people.account(change.name):
            apply(self._people, change)

    def _enrol(self, change: Change) -> None:
        if not change.kind or not change.image or self._site.is_undone(change.id):
            return
        digest = digest_of(change.kind, change.image)
        owner = self._people.owner_of(digest)
        if owner != change.name:
            if owner:  # the same image under another name: the site's word counts
                self._people.remove_reference(digest, change.by)
            apply(self._people, change)
        self._site.mark_shared(digest)

    def _remove(self, change: Change) -> None:
        people = self._people
        if not has_target(people, change):
            return
        apply(people, change)
        if not change.undoes and people.find(change.name) and not people.references(change.name):
            people.erase(change.name, change.by)  # the site has turned down all that this desk had of them

    def _set_account(self, change: Change) -> None:
        """Signers who have been removed since are left out, but as many must sign as before."""
        signers = [name for name in change.signers if self._people.find(name)]
        if signers:
            possible = min(change.required, len(signers))
            apply(self._people, change.model_copy(update={"signers": signers, "required": possible}))
        self._people.require_signers(change.name, change.required)
