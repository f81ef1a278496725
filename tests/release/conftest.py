import shutil
from pathlib import Path

import pytest


@pytest.fixture
def released_home(home):
    """A home that holds what the release stored."""
    return shutil.copytree(Path(__file__).with_name("home"), home, dirs_exist_ok=True)
