import pytest

from tests.support.repository import Repository
from triage_bisect.cache.folder import Cache


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache", 1 << 30)
