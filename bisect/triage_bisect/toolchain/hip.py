"""Finds the HIP compiler that a build will use, and the environment that the build runs in."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, structs

from triage_bisect.launcher.probe import TIMEOUT, Probe, probe
from triage_bisect.model.settings import Settings
from triage_bisect.system.environment import without_git_variables
from triage_bisect.system.errors import DriverError
from triage_bisect.toolchain.programs import find_programs

DEFAULT_TARGET = "gfx90a"
NO_HIP_COMPILER = (
    "found neither hipcc nor amdclang++; install ROCm or set ROCM_PATH (`triage doctor` shows more)"
)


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
    if (sdk := compiler.with_name("rocm-sdk")).exists():
        # TheRock's wheels unpack their CMake packages on first use, which this command sees to.
        done = subprocess.run([sdk, "path", "--root"], env=environment, capture_output=True, check=False)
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


class HipStatus(Struct, frozen=True):
    """What this machine has for building HIP code."""

    gpus: list[str]
    default_targets: str
    version: str | None = None  # of the clang behind hipcc
    problem: str | None = None  # why it could not compile a kernel
    works: bool = False


def check_hip() -> HipStatus:
    """Find the HIP compiler that a build would use, and try it on a small kernel."""
    environment = build_environment(Settings())
    status = HipStatus(installed_gpus(environment), environment["HCC_AMDGPU_TARGET"])
    if (compiler := hip_compiler(environment)) is None:
        return status
    with tempfile.TemporaryDirectory() as folder:
        problem = _try_compiling(compiler, environment, Path(folder))
    version = probe_hip(compiler, environment)["version"] or None
    return structs.replace(status, version=version, problem=problem, works=problem is None)


def require_hip_compiler(environment: Mapping[str, str]) -> None:
    """Raise DriverError, with advice, if no HIP compiler is installed."""
    if hip_compiler(environment) is None:
        raise DriverError(NO_HIP_COMPILER)


def _try_compiling(compiler: Path, environment: Mapping[str, str], folder: Path) -> str | None:
    """Compile a small kernel in a folder. Return why that failed, or None if it did not."""
    kernel = "#include <hip/hip_runtime.h>\n__global__ void k(float* x) { *x = sinf(*x); }\n"
    (folder / "k.hip").write_text(kernel)
    command = [str(compiler), f"--offload-arch={DEFAULT_TARGET}", "--cuda-device-only", "-c", "k.hip"]
    try:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=TIMEOUT)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    lines = done.stderr.decode(errors="replace").splitlines() or [f"it exited with status {done.returncode}"]
    return next((line for line in lines if "error" in line), lines[-1]) if done.returncode else None


def installed_gpus(environment: Mapping[str, str]) -> list[str]:
    """Return the targets of this machine's AMD GPUs."""
    if os.path.exists("/dev/kfd"):
        for enumerator in find_programs("rocm_agent_enumerator", environment):
            with suppress(OSError, subprocess.SubprocessError):
                agents = subprocess.run([enumerator], capture_output=True, text=True, timeout=30).stdout
                return sorted({a for a in agents.split() if a.startswith("gfx") and a != "gfx000"})
    return []
