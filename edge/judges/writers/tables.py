"""Load and save fitted codebooks and projections, which need no network to apply."""

import hashlib
import io
from functools import cache
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, int8_steps, to_int8
from edge.inference import SHIPPED, read_shipped

type Tables = dict[str, Array]

QUANTISED_ABOVE = 50_000  # entries; a larger matrix is stored as int8, with a scale for each row
SCALE_SUFFIX = ":scale"


class _TablesFile(NamedTuple):
    tables: Tables
    version: str


@cache
def _load(name: str) -> _TablesFile:
    data = read_shipped(f"{name}.npz")
    tables = {}
    with np.load(io.BytesIO(data)) as file:
        for key in file:
            if key.endswith(SCALE_SUFFIX):
                continue
            table = file[key]
            if table.dtype == np.int8:
                table = table * file[key + SCALE_SUFFIX]
            tables[key] = table
    return _TablesFile(tables, version=hashlib.sha256(data).hexdigest()[:12])


def shipped_tables(name: str) -> Tables:
    """Return the arrays in `models/NAME.npz`. They are read once and shared, so do not change them."""
    return _load(name).tables


def tables_version(name: str) -> str:
    """Return a short digest of `models/NAME.npz`."""
    return _load(name).version


def save_tables(name: str, tables: Tables) -> None:
    """Write the arrays to `models/NAME.npz`."""
    stored = dict(tables)
    for key, table in tables.items():
        if table.size > QUANTISED_ABOVE and table.dtype.kind == "f":
            stored[key] = to_int8(table)
            stored[key + SCALE_SUFFIX] = int8_steps(table)
    np.savez(SHIPPED / f"{name}.npz", allow_pickle=False, **stored)
