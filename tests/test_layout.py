import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import samplesize_power as ssp

PACKAGE = Path(ssp.__file__).parent
LAYERS = ["data", "solving", "distributions", "dependence", "reporting", "model"]
FOLDERS = sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py"))


@pytest.mark.parametrize("folder", FOLDERS)
def test_imports_run_downward_only_and_no_wing_imports_another(folder):
    below = LAYERS[: LAYERS.index(folder)] if folder in LAYERS else LAYERS
    for file in (PACKAGE / folder).rglob("*.py"):
        imported = re.findall(r"^\s*from samplesize_power\.(\w+)", file.read_text("utf-8"), re.M)
        assert set(imported) & set(FOLDERS) <= {folder, *below}, file.name


def test_no_modules_import_each_other_in_a_circle():
    graph = {
        ".".join(file.relative_to(PACKAGE).with_suffix("").parts): re.findall(
            r"^\s*from samplesize_power\.([\w.]+) import", file.read_text("utf-8"), re.M
        )
        for file in PACKAGE.rglob("*.py")
    }
    assert len(list(TopologicalSorter(graph).static_order())) >= len(graph)
