"""The test results of an unfinished search, which are reused only to resume that search."""

import zipfile
from contextlib import suppress
from pathlib import Path

from triage_bisect.cache.store import Store
from triage_bisect.search.results import TrialResult, read_result, write_result
from triage_bisect.system.folders import remove
from triage_bisect.system.locks import IN_USE_FILE, claim_folder, try_lock, unlock
from triage_bisect.system.stamps import stamp


class Journal:
    """A folder with a file for each commit that was tested. It goes when the search comes to its end."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        lock = try_lock(folder / IN_USE_FILE)
        # If the same search is still running, it was not interrupted, and its results are not ours.
        self._folder, self._lock = claim_folder(folder.parent, "") if lock is None else (folder, lock)

    def is_empty(self) -> bool:
        """Return whether no result has been recorded."""
        return not any(self._folder.glob("*.zip"))

    def forget(self) -> None:
        """Drop all the results, so that the search starts afresh."""
        for file in self._folder.glob("*.zip"):
            file.unlink()

    def recall(self, key: str, store: Store) -> TrialResult | None:
        """Return a recorded result, unless it is damaged or a file that its commands name has changed."""
        with suppress(OSError, EOFError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile):
            result = read_result(self._folder / f"{key}.zip", store)
            if all(stamp(path) == was for path, was in result.inputs.items()):
                return result
        return None

    def record(self, key: str, result: TrialResult) -> None:
        """Keep a result. A file that a kill cuts short has no index, so `recall` ignores it."""
        write_result(result, self._folder / f"{key}.zip")

    def close(self, finished: bool) -> None:
        """Release the journal. Its results are kept only if the search did not finish."""
        if finished or self.is_empty():
            remove(self._folder)
        unlock(self._lock)
