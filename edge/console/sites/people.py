"""A site's people at the console."""

from typing import Literal

from edge.store.people import People


class SiteDirectory(People):
    """People, with the look-ups that the console's pages need. Make every change through `Sites.change`."""

    def names_with(self, text: str, among: Literal["people", "accounts"]) -> list[str]:
        """The names that hold this text in any case of letters, in order. All of them for an empty text."""
        select = f"SELECT name FROM {among} WHERE ?1 = '' OR instr(casefold(name), ?1) ORDER BY name"
        return self.database.column(select, text.casefold())

    def accounts_of_any(self, text: str, *, part: bool) -> list[str]:
        """The accounts of all signers whose name is this text or, with `part`, holds it, in any case of letters."""
        fits = "instr(casefold(name), ?)" if part else "casefold(name) = ?"
        return self.database.column(f"SELECT DISTINCT account FROM signers WHERE {fits}", text.casefold())

    def accounts_that_need(self, name: str) -> list[str]:
        """The accounts that would have too few signers without this person."""
        accounts = [self.account(account_name) for account_name in self.accounts_of(name)]
        return [account.name for account in accounts if account and len(account.signers) <= account.required]

    def reference_image(self, digest: str) -> bytes | None:
        """The image file of the reference with this digest, or None if there is none."""
        image: bytes | None = self.database.value("SELECT image FROM refs WHERE digest = ?", digest)
        return image
