"""The cache folder holds only what triage wrote, and only that is ever removed."""

import os

import pytest

from triage_bisect.cache.folder import Cache
from triage_bisect.cache.store import Store
from triage_bisect.system.errors import DriverError

NAMES = ("builds/llvm/clang", "reports/20260101-120000-mine/a", "work/000/b", "ccache/c", "searches/d", "e")


def write(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")


def test_trimming_and_clearing_spare_the_users_files_whatever_their_names(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIAGE_CACHE", str(tmp_path))
    write(tmp_path, NAMES)
    cache = Cache.from_environment()
    write(cache.folder, NAMES[:-1])
    cache.clear()
    assert [(tmp_path / name).read_text() for name in NAMES] == ["mine"] * len(NAMES)
    assert sum(cache.usage().values()) == 0


@pytest.mark.parametrize("names", [["builds/mine"], ["notes.txt"]])
def test_a_folder_of_that_name_that_triage_did_not_make_is_refused(tmp_path, monkeypatch, names):
    monkeypatch.setenv("TRIAGE_CACHE", str(tmp_path))
    write(tmp_path / "triage-cache", names)
    with pytest.raises(DriverError, match="holds files that triage did not write"):
        Cache.from_environment()


def test_what_a_run_is_using_stays(cache):
    store, report = Store(cache.builds), cache.new_report_folder()
    build = store.new_folder()
    cache.clear()
    assert (build.exists(), report.exists()) == (True, True)
    store.close()
    assert not list(cache.builds.iterdir())


def test_the_oldest_reports_go_first(cache):
    folders = [cache.folder / "reports" / name for name in "abc"]
    for age, folder in zip((1, 3, 2), folders, strict=True):
        folder.mkdir(parents=True)
        (folder / "report.json").write_bytes(bytes(1000))
        os.utime(folder, (100 - age, 100 - age))
    Cache(cache.folder, 2 * 2500).trim()
    assert [folder.exists() for folder in folders] == [True, False, True]
