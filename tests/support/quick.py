"""The `--quick` option of pytest, which runs only the tests that need nothing but Python and git.

No list says which tests those are, so none can go stale. A test is skipped at the moment when it, or the
code under test, looks for another program or starts one. The tools of this machine are hidden as well, so a
test that reaches one in some other way fails here as it would on a bare machine. Let it call `tool()` first.
"""

import os
import shutil
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from triage_bisect.api import programs

# These folders test whole commands, drive debuggers or fuzz, which takes minutes.
SLOW_FOLDERS = ("e2e", "printers", "fuzz")
# What requirements/compilers.txt installs, and Playwright, which needs a browser.
TOOL_PACKAGES = ("triton", "iree", "jax", "torch", "nvidia", "playwright")
# git, and the POSIX utilities that git itself runs, in its scripts and in filters.
BASIC_PROGRAMS = "git sh basename cat dirname grep sed tr uname"


class QuickTier:
    """A pytest plugin that skips whatever reaches for a real tool."""

    is_on = False

    def __init__(self):
        QuickTier.is_on = True
        self._folder = tempfile.TemporaryDirectory()
        for name in BASIC_PROGRAMS.split():
            Path(self._folder.name, name).symlink_to(shutil.which(name))
        os.environ["PATH"] = os.environ["TRIAGE_TOOL_PATH"] = self._folder.name
        programs.find_programs = lambda name, *_: needs(name)

    def pytest_collection(self):
        """Start watching only now, since pytest itself runs programs while it starts up."""
        sys.addaudithook(self._skip_at_tool)

    def _skip_at_tool(self, event, arguments):
        if event == "subprocess.Popen" and os.path.basename(arguments[0]) != "git":
            needs(os.path.basename(arguments[0]))
        elif event == "import" and arguments[0].partition(".")[0] in TOOL_PACKAGES:
            needs(arguments[0])

    def pytest_ignore_collect(self, collection_path):
        return (collection_path.parent.name == "tests" and collection_path.name in SLOW_FOLDERS) or None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        """Skip the test too if one of its threads needed a tool."""
        errors = []
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(threading, "excepthook", lambda thread: errors.append(thread.exc_value))
            try:
                return (yield)
            finally:
                if errors:
                    raise errors[0]

    def pytest_unconfigure(self):
        self._folder.cleanup()


def needs(tool):
    """Skip the running test, or the module that is being collected, if only the quick tests are wanted."""
    if QuickTier.is_on:
        pytest.skip(f"needs {tool}; `make test` runs it", allow_module_level=True)
