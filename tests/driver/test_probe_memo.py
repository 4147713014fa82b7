import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.command import tool
from triage_bisect.arguments import Arguments
from triage_bisect.probe_memo import probe_once


@pytest.mark.parametrize(
    ("driver", "cacheable"), [("--no-offload-new-driver", True), ("--offload-new-driver", False)]
)
def test_parallel_jobs_ask_once_and_later_builds_keep_only_a_yes(driver, cacheable, tmp_path):
    compiler, calls = tmp_path / "cc", tmp_path / "calls"
    compiler.write_text(f'#!/bin/sh\necho "$@" >> {calls}\nexec {tool("clang++-19")} "$@"\n')
    compiler.chmod(0o755)
    command = [str(compiler), driver, "--offload-arch=gfx90a", "-nogpulib", "-nogpuinc", "-c", "k.hip"]

    def ask(_):
        return probe_once(
            tmp_path, Arguments(command), str(tmp_path), dict(os.environ), str(tmp_path / "ccache")
        )

    for preprocessings in (1, 0 if cacheable else 1):
        with ThreadPoolExecutor(4) as jobs:
            assert [about["cacheable"] for about in jobs.map(ask, range(4))] == [cacheable] * 4
        assert (calls.read_text().count(" -### "), calls.read_text().count(" -E ")) == (1, preprocessings)
        for file in [calls, *tmp_path.glob("probe*")]:  # each build has a fresh scratch folder
            file.unlink()
