import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.command import tool
from triage_bisect.build.interception import write_script
from triage_bisect.launcher.arguments import Arguments
from triage_bisect.launcher.probe import device_target, probe
from triage_bisect.launcher.probe_cache import DEVICE_PREPROCESSOR, DEVICE_PREPROCESSOR_SCRIPT, probe_once

FLAGS = ["--offload-arch=gfx90a", "--offload-arch=gfx942", "-nogpulib", "-nogpuinc"]


def ask(scratch, *command):
    write_script(scratch / DEVICE_PREPROCESSOR, DEVICE_PREPROCESSOR_SCRIPT)
    arguments = Arguments([*map(str, command), *FLAGS, "-c", "k.hip"])

    def job(_):
        return probe_once(scratch, arguments, str(scratch), dict(os.environ), str(scratch / "ccache"))

    with ThreadPoolExecutor(4) as jobs:
        (preprocessor,) = {about["preprocessor"] for about in jobs.map(job, range(4))}
    return preprocessor


@pytest.mark.parametrize(
    ("driver", "preprocessor", "tries"),
    [("--no-offload-new-driver", "together", 1), ("--offload-new-driver", "separate", 3)],
)
def test_parallel_jobs_ask_once_and_later_builds_keep_the_proof(driver, preprocessor, tries, tmp_path):
    compiler, calls = tmp_path / "cc", tmp_path / "calls"
    write_script(compiler, f'#!/bin/sh\necho "$@" >> {calls}\nexec {tool("clang++-19")} "$@"\n')
    for preprocessings in (tries, 0):
        assert ask(tmp_path, compiler, driver) == preprocessor
        assert (calls.read_text().count(" -### "), calls.read_text().count(" -E ")) == (1, preprocessings)
        for file in [calls, *tmp_path.glob("probe*")]:  # each build has a fresh scratch folder
            file.unlink()


@pytest.mark.parametrize(
    "script",
    [
        'case "$*" in *--cuda-device-only*) exit 0;; esac; exec {clang} --offload-new-driver "$@"',
        'exec {clang} "$@" 2>/dev/null',
    ],
    ids=["shows no device code", "does not say what it runs"],
)
def test_a_compiler_that_cannot_be_shown_to_preprocess_every_pass_is_not_cached(script, tmp_path):
    write_script(tmp_path / "cc", "#!/bin/sh\n" + script.format(clang=tool("clang++-22")))
    assert ask(tmp_path, tmp_path / "cc") is None


@pytest.mark.parametrize(
    ("job", "target"),
    [
        ("-triple amdgcn-amd-amdhsa -target-cpu gfx90a -target-feature -xnack", "gfx90a:xnack-"),
        ("-triple amdgpu9.0a-amd-amdhsa -mxnack -mno-sramecc", "gfx90a:sramecc-:xnack+"),
        ("-triple amdgpu9.42-amd-amdhsa", "gfx942"),
        ("-triple amdgpu12.50s-amd-amdhsa", "gfx1250-strict"),
        ("-triple amdgpu10.3-amd-amdhsa", "gfx10-3-generic"),
        ("-triple amdgpu11-amd-amdhsa", "gfx11-generic"),
        ("-triple x86_64-pc-linux-gnu -aux-triple amdgpu9.42-amd-amdhsa -target-cpu x86-64", None),
    ],
)
def test_the_target_is_read_from_either_form_of_triple(job, target):
    assert device_target(["clang", "-cc1", *job.split()]) == target


@pytest.mark.parametrize("compiler", ["clang++-19", "clang++-22"])
@pytest.mark.parametrize("driver", ["--no-offload-new-driver", "--offload-new-driver"])
def test_real_compilers_give_their_targets_and_the_device_optimisation_level(compiler, driver):
    flags = ["-x", "hip", "-nogpulib", "-nogpuinc", "--offload-arch=gfx90a:xnack-", "-O3", "-O1"]
    about = probe([tool(compiler), driver, *flags], os.devnull, "/", os.environ)
    assert (about["targets"], about["optimization"], about["passes"]) == (["gfx90a:xnack-"], "-O1", 2)
