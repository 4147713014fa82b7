import errno
import os

import pytest

from triage.jobs.project.project import driver_errors
from triage.model.errors import TriageError


def test_a_full_disk_names_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIAGE_CACHE", str(tmp_path))
    with pytest.raises(TriageError, match=f"No space left on device.*{tmp_path}"), driver_errors():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
