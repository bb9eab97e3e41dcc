import ast
from pathlib import Path

import pytest

EDGE = Path(__file__).parents[1] / "edge"
# A part may import only from the lines above its own.
LAYERS = [
    "arrays errors spreadsheet __version__",
    "strictness odds",
    "names verdict lists splitting inference runtime",
    "features fitting",
    "page hopfield",
    "store",
    "mqtt",
    "judges synthetic config fleet",
    "document",
    "api evaluation capture",
    "http",
    "batch importing daemon console",
    "demo",
    "cli",
    "__main__ __init__",
]
LEVEL = {part: level for level, line in enumerate(LAYERS) for part in line.split()}
PICTURES, DELIVERY = (
    {"features", "page", "hopfield", "fitting", "judges", "document", "api"},
    {"mqtt", "config", "fleet"},
)


def imported(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("part", sorted({file.relative_to(EDGE).parts[0] for file in EDGE.rglob("*.py")}))
def test_imports_go_one_way(part):
    files = [EDGE / part] if part.endswith(".py") else (EDGE / part).rglob("*.py")
    modules, own = {module for file in files for module in imported(file)}, part.removesuffix(".py")
    parts = {module.split(".")[1] for module in modules if module.startswith("edge.")} - {own}
    assert not {other for other in parts if LEVEL[other] >= LEVEL[own]}
    assert not {module for module in modules if module.split(".")[0] in ("models", "torch", "tests")}
    assert own not in PICTURES or not parts & DELIVERY
    assert own != "features" or parts <= {"arrays"}
