"""Runs `triage` and the real tools as a user would."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.quick import needs


def triage(*args, env=None, **options):
    done = subprocess.run(
        [sys.executable, "-m", "triage", *map(str, args)],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert 'triage/cli/main.py", line' not in done.stderr, done.stderr
    return done


def triage_json(*args, **options):
    """The exit status and the document."""
    done = triage(*args, "--format", "json", **options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def tool(name):
    """The path of a program that `make test` installs. A missing one fails the test; it never skips."""
    needs(name)
    folders = [Path(sys.executable).parent, Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin")]
    search = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    return shutil.which(name, path=search) or pytest.fail(f"{name} is missing; `make test` installs it")


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout
