"""Tell a fault of the desk from a fault of the scan. A good scan must never be called unreadable."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from edge.errors import DeskFault, InkgateError
from edge.inference import SHIPPED, Network


def check_models() -> None:
    """Load every shipped model and table afresh. Raises DeskFault for the first that is damaged."""
    for path in sorted(SHIPPED.iterdir()):
        try:
            if path.suffix == ".onnx":
                Network(path.read_bytes())
            elif path.suffix == ".npz":
                with np.load(path) as tables:
                    dict(tables)
        except Exception as error:  # onnxruntime's errors have no common base
            raise DeskFault(f"The model {path} is damaged: install Inkgate again") from error


@contextmanager
def desk_faults() -> Iterator[None]:
    """Turn an error into DeskFault if the database or the installation is to blame. Others pass as they are."""
    try:
        yield
    except (InkgateError, MemoryError):
        raise
    except sqlite3.Error as error:
        raise DeskFault(f"Cannot use the database ({error}): run `inkgate doctor`") from error
    except (ImportError, FileNotFoundError, PermissionError) as error:  # the decoder reports the scan's own file
        raise DeskFault(f"One of the desk's own files cannot be read ({error}): run `inkgate doctor`") from error
    except Exception:
        check_models()
        raise
