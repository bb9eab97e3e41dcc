import shutil

import pytest

from edge.api import Inkgate
from tests.support.signers import enrol


@pytest.fixture(scope="session")
def enrolled_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("enrolled")
    with Inkgate(folder) as desk:
        for seed in (1, 2, 3):
            enrol(desk, seed)
        enrol(desk, 4, 3, staff=True)
    return folder


@pytest.fixture
def desk(enrolled_folder, tmp_path):
    """Customers c-1, c-2 and c-3, and the clerk c-4."""
    with Inkgate(shutil.copytree(enrolled_folder, tmp_path / "data")) as desk:
        yield desk
