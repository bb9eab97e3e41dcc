"""Fitted codebooks and projections, which need no network to apply."""

import hashlib
import io
from functools import cache

import numpy as np

from edge.arrays import Array
from edge.inference import SHIPPED, read_shipped

Tables = dict[str, Array]


@cache
def shipped_tables(name: str) -> tuple[Tables, str]:
    """The arrays in `models/NAME.npz`, and its version."""
    data = read_shipped(f"{name}.npz")
    with np.load(io.BytesIO(data)) as file:
        tables = {key: file[key] for key in file if not key.endswith(":scale")}
        for key in (key for key, table in tables.items() if table.dtype == np.int8):
            tables[key] = tables[key] * file[f"{key}:scale"]
    return tables, hashlib.sha256(data).hexdigest()[:12]


def save_tables(name: str, tables: Tables) -> None:
    """Large matrices are kept as int8, with a scale for each row."""
    packed = dict(tables)
    for key, table in tables.items():
        if table.size > 50_000 and table.dtype.kind == "f":
            packed[f"{key}:scale"] = scale = (np.abs(table).max(1, keepdims=True) / 127 + 1e-12).astype(np.float32)
            packed[key] = (table / scale).round().astype(np.int8)
    np.savez(SHIPPED / f"{name}.npz", allow_pickle=False, **packed)
