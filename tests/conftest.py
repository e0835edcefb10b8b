import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("SUBLANCE_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real plant files. They are read in place and never enter the project."""
    if not (SHARED / "data").is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("no real plant files: put them in ../shared, or set SUBLANCE_SHARED")
    return SHARED
