from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

matplotlib.use("Agg")
# The first example of a property may compile a kernel, so there is no deadline.
settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public tables that may not be redistributed."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public tables in ../shared/data")
    return folder
