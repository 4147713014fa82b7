from functools import cache

import pytest

from tests.printers.programs import build


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Builds each program once."""
    folder = tmp_path_factory.mktemp("programs")
    return cache(lambda name, compiler="gcc": build(name, compiler, folder))
