"""A site's operating point: how many forgeries may pass, and how many honest customers may be asked for ID."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from edge.errors import InkgateError

# No calibration has forgeries enough to tell where fewer than one in a thousand pass.
FEWEST_FORGERIES = 1
MOST_FORGERIES = 100
MOST_ID_CHECKS = 20


class Strictness(BaseModel):
    """A rate that is not given is left to the desk or, at the desk, to the default."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    forgeries_per_thousand: float | None = Field(
        default=None,
        ge=FEWEST_FORGERIES,
        le=MOST_FORGERIES,
        description="How many skilled forgeries in a thousand may be `match`.",
    )
    id_checks_per_hundred: float | None = Field(
        default=None,
        ge=0,
        le=MOST_ID_CHECKS,
        description="How many honest customers in a hundred may be `suspect`. With 0, nobody ever is.",
    )

    @classmethod
    def checked(cls, forgeries_per_thousand: float | None, id_checks_per_hundred: float | None) -> Self:
        """Like the constructor, but raises InkgateError with the allowed ranges."""
        try:
            return cls(forgeries_per_thousand=forgeries_per_thousand, id_checks_per_hundred=id_checks_per_hundred)
        except ValidationError:
            raise InkgateError(
                f"From {FEWEST_FORGERIES} to {MOST_FORGERIES} forgeries in a thousand may pass, "
                f"and from 0 (never red) to {MOST_ID_CHECKS} honest customers in a hundred may be asked for ID"
            ) from None

    @property
    def never_red(self) -> bool:
        """Whether the site has chosen that nobody is ever `suspect`."""
        return self.id_checks_per_hundred == 0

    def over(self, general: Strictness) -> Strictness:
        """These rates, with the more general ones where none is given."""
        return Strictness(**general.model_dump() | self.model_dump(exclude_none=True))

    def in_words(self) -> str:
        """A phrase for people; empty if no rate is given."""
        parts = []
        if self.forgeries_per_thousand is not None:
            parts.append(f"{self.forgeries_per_thousand:g} in 1,000 forgeries may pass")
        if self.never_red:
            parts.append("never red")
        elif self.id_checks_per_hundred is not None:
            parts.append(f"{self.id_checks_per_hundred:g} in 100 honest customers may be asked for ID")
        return "; ".join(parts)


NOT_CHOSEN = Strictness.model_construct()
DEFAULT_STRICTNESS = Strictness.model_construct(forgeries_per_thousand=10.0, id_checks_per_hundred=2.0)
