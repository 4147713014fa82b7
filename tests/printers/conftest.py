import fcntl
import os

import pytest

from tests.printers.programs import build

pytest.register_assert_rewrite("tests.printers.table")


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Builds each program once, for all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "printer-programs"
    folder.mkdir(exist_ok=True)

    def built(name, compiler="gcc"):
        path = folder / f"{name}-{compiler}"
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return path if path.exists() else build(name, compiler, folder)

    return built
