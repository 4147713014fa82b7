"""Finds the HIP compiler that a build will use, and the environment that the build runs in."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from triage_bisect.launcher.probe import Probe, probe
from triage_bisect.model.settings import Settings
from triage_bisect.system.environment import without_git_variables
from triage_bisect.system.errors import DriverError
from triage_bisect.system.queries import query
from triage_bisect.toolchain.programs import find_programs

DEFAULT_TARGET = "gfx90a"
NO_HIP_COMPILER = (
    "found neither hipcc nor amdclang++; install ROCm or set ROCM_PATH (`triage doctor` shows more)"
)
SAMPLE_KERNEL = "#include <hip/hip_runtime.h>\n__global__ void sample(float* x) { *x = sinf(*x); }\n"


def build_environment(settings: Settings) -> dict[str, str]:
    """Return the user's environment and settings, with the defaults that let HIP build with no GPU."""
    environment = without_git_variables(os.environ) | settings.env
    # hipcc would turn to NVIDIA wherever nvcc is on PATH.
    environment.setdefault("HIP_PLATFORM", "amd")
    amd = [target for target in settings.arch if target.startswith("gfx")]
    nvidia = [target.removeprefix("sm_") for target in settings.arch if target.startswith("sm_")]
    if amd:
        environment |= {"HCC_AMDGPU_TARGET": ",".join(amd), "PYTORCH_ROCM_ARCH": ";".join(amd)}
    elif "HCC_AMDGPU_TARGET" not in environment:
        environment["HCC_AMDGPU_TARGET"] = ",".join(installed_gpus(environment) or [DEFAULT_TARGET])
    if nvidia:
        environment["CUDAARCHS"] = ";".join(nvidia)
    environment["TRIAGE_ARCH"] = ",".join(settings.arch) or environment["HCC_AMDGPU_TARGET"]
    path = environment.setdefault("PATH", os.defpath)
    if not shutil.which("hipcc", path=path) and (compiler := hip_compiler(environment)):
        environment["PATH"] = path + os.pathsep + str(compiler.parent)
    return environment | settings.env


def hip_compiler(environment: Mapping[str, str]) -> Path | None:
    """Return the best hipcc, or else the best amdclang++, or None if neither is installed."""
    return next((path for name in ("hipcc", "amdclang++") for path in find_programs(name, environment)), None)


def probe_hip(compiler: Path, environment: Mapping[str, str]) -> Probe:
    """Ask a HIP compiler what it runs for an empty source."""
    return probe(
        [str(compiler), "-x", "hip", f"--offload-arch={DEFAULT_TARGET}"], os.devnull, "/", environment
    )


def rocm_prefix(compiler: Path, environment: Mapping[str, str]) -> Path | None:
    """Return the folder of the ROCm install that a HIP compiler belongs to, or None if it is in none."""
    # TheRock's wheels unpack their CMake packages on first use, which this command sees to.
    if (sdk := compiler.with_name("rocm-sdk")).exists():
        done = subprocess.run([sdk, "path", "--root"], env=environment, capture_output=True)
        if done.returncode == 0:
            return Path(os.fsdecode(done.stdout.strip().splitlines()[-1]))
    if prefix := _install_around(compiler):
        return prefix
    # A wrapper script can lie anywhere, but the clang that it runs lies in the install.
    return next(filter(None, map(_install_around, clangs_behind(probe_hip(compiler, environment)))), None)


def clangs_behind(about: Probe) -> list[Path]:
    """Return the clang programs that a probed compiler command really runs."""
    return [path for path in map(Path, about["files"]) if path.name.partition("-")[0] == "clang"]


def _install_around(program: Path) -> Path | None:
    folders = program.resolve().parents[1:4]
    return next((folder for folder in folders if (folder / "include/hip").is_dir()), None)


def compile_sample(compiler: Path, environment: Mapping[str, str]) -> str | None:
    """Try a HIP compiler on a small kernel. Return why that failed, or None if it did not."""
    command = [str(compiler), f"--offload-arch={DEFAULT_TARGET}", "--cuda-device-only", "-c", "k.hip"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.hip").write_text(SAMPLE_KERNEL)
        return query(command, environment, folder).problem


def require_hip_compiler(environment: Mapping[str, str]) -> Path:
    """Return the best HIP compiler, or raise DriverError with advice if none is installed."""
    if (compiler := hip_compiler(environment)) is None:
        raise DriverError(NO_HIP_COMPILER)
    return compiler


def installed_gpus(environment: Mapping[str, str]) -> list[str]:
    """Return the targets of this machine's AMD GPUs."""
    enumerators = find_programs("rocm_agent_enumerator", environment) if os.path.exists("/dev/kfd") else []
    agents = next(filter(None, (query([each], environment).output for each in enumerators)), "")
    return sorted({agent for agent in agents.split() if agent.startswith("gfx") and agent != "gfx000"})
