import os

import pytest
from hypothesis import settings

from tests.support.quick import QuickTier

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["TRIAGE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["TRIAGE_DEBUG"] = "1"
    os.environ.pop("CI", None)  # with it, a terminal gets what a pipe does


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the tests that need just Python and git")


def pytest_configure(config):
    # With -n, this process only starts the workers, and each of them registers the plugin.
    if config.getoption("quick") and not config.getoption("numprocesses"):
        config.pluginmanager.register(QuickTier())
