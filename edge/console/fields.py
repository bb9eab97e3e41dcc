"""The base of every set of fields that a page sends, in a form or in a query."""

from typing import Annotated

from pydantic import BaseModel, Field, model_validator

from edge.console.store import LARGEST_ID

type RowId = Annotated[int, Field(ge=0, le=LARGEST_ID)]
"""A case's number, or the id of anything else in the console's database."""


class PageFields(BaseModel):
    """A browser sends a field that was left empty as an empty text. Here it counts as not given."""

    @model_validator(mode="before")
    @classmethod
    def _without_empty_fields(cls, given: object) -> object:
        if isinstance(given, dict):
            return {name: value for name, value in given.items() if value != ""}
        return given
