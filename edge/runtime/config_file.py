"""The base of every config table, and reading a TOML file into one with errors that name the key."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from edge.errors import InkgateError


class ConfigSection(BaseModel):
    """A config file, or one table in it. It is read-only and refuses unknown keys, so that a typing error shows."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
        hide_input_in_errors=True,  # it may be a password
    )


def located(path: Path, info: ValidationInfo) -> Path:
    """Make a path from a config file absolute. A relative one counts from the file's folder."""
    context = info.context or {}
    folder = Path(context.get("folder", ""))
    return (folder / path.expanduser()).absolute()


def _not_blank(given: object) -> object:
    """An empty path would silently mean the config file's own folder."""
    if isinstance(given, str) and not given.strip():
        raise ValueError("the path is empty: give one, or leave the key out")
    return given


ConfigPath = Annotated[Path, BeforeValidator(_not_blank), AfterValidator(located)]
"""The type of a key that holds a path."""


def read_config[Section: ConfigSection](path: Path, model: type[Section], **defaults: object) -> Section:
    """Read a TOML file as `model`. `defaults` stand in for top-level keys that the file leaves out.

    Raises InkgateError, which names the file and every key that is wrong.
    """
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return model.model_validate(defaults | given, context={"folder": path.parent})
    except OSError as error:
        raise InkgateError(f"Cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InkgateError(f"{path} is not UTF-8: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InkgateError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        explanations = [_explain(fault, model) for fault in error.errors()]
        raise InkgateError(f"{path}: {'; '.join(explanations)}") from None


def _explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    """One of pydantic's errors, in words for the person who wrote the file."""
    location = [str(part) for part in error["loc"]]
    key = ".".join(location)
    if error["type"] == "missing":
        return f"{key} is missing"
    if error["type"] == "extra_forbidden":
        hint = _hint_for_unknown_key(location, model)
        return f"unknown key {key} ({hint})" if hint else f"unknown key {key}"
    message = error["msg"].replace("Value error, ", "")
    return f"{key}: {message}" if key else message


def _hint_for_unknown_key(location: list[str], model: type[BaseModel]) -> str:
    """What the writer probably meant, or "" if there is no telling."""
    *tables, name = location
    if tables and name in model.model_fields:
        return f"move {name} above the first [table]"
    table = _model_of_table(model, tables[0]) if tables else model
    similar = difflib.get_close_matches(name.lower(), table.model_fields, n=1)
    return f"did you mean {similar[0]}?" if similar else ""


def _model_of_table(model: type[BaseModel], table: str) -> type[BaseModel]:
    declared: Any = model.model_fields[table].annotation
    alternatives = get_args(declared)  # an optional table is declared as `Model | None`
    return alternatives[0] if alternatives else declared
