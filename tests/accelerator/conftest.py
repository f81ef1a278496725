import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import pytest


def start(home):
    os.environ.update(BLOCKID_HOME=home, BLOCKID_SHIPPED="0", TQDM_DISABLE="1")
    os.environ.pop("BLOCKID_DATA", None)
    import tests.accelerator.pretend  # noqa: F401


@pytest.fixture(scope="session")
def pretending(tmp_path_factory):
    """Calls a function in the one process that has the pretend accelerator."""
    home = str(tmp_path_factory.mktemp("pretend"))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start, [home]) as process:
        yield lambda function, *args: process.submit(function, *args).result()
