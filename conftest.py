from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings
from matplotlib import pyplot

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--real-data", type=Path, help="a folder of real data files to test on")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def real_data(request):
    """Return the folder of real data files, which the project does not ship."""
    folder = request.config.getoption("--real-data")
    if folder is None:
        pytest.skip("needs --real-data=FOLDER")
    return folder
