import os
from pathlib import Path

import pytest
from hypothesis import settings

import edge  # noqa: F401  (turns onnxruntime telemetry off)

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def console_key(tmp_path_factory):
    """Consoles and desks share a key, which must not land in the home folder."""
    os.environ["INKGATE_CONSOLE_KEY"] = str(tmp_path_factory.mktemp("key") / "console.key")


@pytest.fixture(scope="session")
def corpora():
    if "INKGATE_CORPORA" not in os.environ:
        pytest.skip("needs the public corpora: set INKGATE_CORPORA to their folder")
    return Path(os.environ["INKGATE_CORPORA"])
