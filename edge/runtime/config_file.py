"""Read a TOML config file into a pydantic model, with errors that name the key."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from edge.errors import InkgateError

Settings = TypeVar("Settings", bound=BaseModel)


def located(path: Path, info: ValidationInfo) -> Path:
    return (Path((info.context or {}).get("folder", "")) / path.expanduser()).absolute()


ConfigPath = Annotated[Path, AfterValidator(located)]
"""A path in a config file. A relative one counts from the file's folder."""


def _explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "missing":
        return f"{key} is missing"
    if error["type"] != "extra_forbidden":
        return f"{key}: {error['msg']}".replace("Value error, ", "").removeprefix(": ")
    *tables, name = map(str, error["loc"])
    if tables and name in model.model_fields:
        return f"unknown key {key} (move {name} above the first [table])"
    declared: Any = model.model_fields[tables[0]].annotation if tables else model
    table = next(iter(get_args(declared)), declared)
    close = difflib.get_close_matches(name.lower(), table.model_fields, 1)
    return f"unknown key {key}" + (f" (did you mean {close[0]}?)" if close else "")


def read_config(path: Path, model: type[Settings], **defaults: object) -> Settings:
    """Relative paths count from the file's folder."""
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
        raise InkgateError(f"{path}: " + "; ".join(_explain(fault, model) for fault in error.errors())) from None
