"""The compilers that a build will find, and the environment that it runs in."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from triage_bisect.environment import without_repository
from triage_bisect.probe import TIMEOUT, Probe, probe
from triage_bisect.programs import find
from triage_bisect.settings import Settings
from triage_bisect.stamps import content_stamp, digest, stamp, with_libraries

DEFAULT_TARGET = "gfx90a"
# hipcc, clang++-19, g++-12, iree-compile
TOOL_NAME = re.compile(
    r"(hipcc(\.pl|\.bin)?|amdclang(\+\+)?|clang(\+\+)?|llc|opt|(ld\.)?lld|gcc|g\+\+|cc|c\+\+|nvcc|ptxas"
    r"|cmake|ninja|make|iree-compile|python3?)(-[\d.]+)?"
)
# "/opt/llvm/bin/clang++" in "-DCMAKE_CXX_COMPILER=/opt/llvm/bin/clang++"
ABSOLUTE_PATH = re.compile(r"(?<![\w$}).*/])/[^\s:;,'\"=<>|&()]+")
# ~/bin/build.sh, "$HOME/bin/build.sh"
HOME = re.compile(r"(?:(?<![^\s=])~|\$HOME|\$\{HOME\})(?=\"?/)")
# "/my tools/flags" in "-I/my tools/flags", "@/my tools/flags" and "FLAGS=/my tools/flags"
PATH_TO_THE_END = re.compile(r"(?:^(?:-\w+|@)?|=)(/.*)")
SCRIPT_SUFFIXES = (".sh", ".py", ".cmake", ".mk", ".so")
TOOL_VARIABLES = ("CC", "CXX", "HIPCXX", "HIPCC", "CUDACXX", "CMAKE_TOOLCHAIN_FILE", "LD_PRELOAD")
FOLDER_VARIABLES = ("HIP_CLANG_PATH", "DEVICE_LIB_PATH", "HIP_DEVICE_LIB_PATH")


def build_environment(settings: Settings) -> dict[str, str]:
    """The user's environment and settings, and the defaults that let HIP build with no GPU."""
    environment = without_repository(os.environ) | settings.env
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
    return next((path for name in ("hipcc", "amdclang++") for path in find(name, environment)), None)


def probe_hip(compiler: Path, environment: Mapping[str, str]) -> Probe:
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


def try_compiling(compiler: Path, environment: Mapping[str, str], folder: Path) -> str | None:
    """Why the compiler cannot compile a kernel, or None if it can."""
    (folder / "k.hip").write_text(
        "#include <hip/hip_runtime.h>\n__global__ void k(float* x) { *x = sinf(*x); }\n"
    )
    command = [str(compiler), f"--offload-arch={DEFAULT_TARGET}", "--cuda-device-only", "-c", "k.hip"]
    try:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=TIMEOUT)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    lines = done.stderr.decode(errors="replace").splitlines() or [f"it exited with status {done.returncode}"]
    return next((line for line in lines if "error" in line), lines[-1]) if done.returncode else None


def installed_gpus(environment: Mapping[str, str]) -> list[str]:
    if os.path.exists("/dev/kfd"):
        for enumerator in find("rocm_agent_enumerator", environment):
            with suppress(OSError, subprocess.SubprocessError):
                agents = subprocess.run([enumerator], capture_output=True, text=True, timeout=30).stdout
                return sorted({a for a in agents.split() if a.startswith("gfx") and a != "gfx000"})
    return []


def local_identity(settings: Settings, environment: Mapping[str, str]) -> str:
    """Return a digest of the tools that the build could find, so that an upgrade ends a resumed search."""
    named = named_files(settings, environment)
    programs = {path for path in named if os.access(path, os.X_OK) or path.endswith(SCRIPT_SUFFIXES)}
    # Every install, since the one on PATH is often a script that calls another.
    for name in (name for recipe in settings.recipes.values() for name in recipe.arguments):
        programs.update(map(str, find(name, environment)))
    tools = with_libraries({*_tools_on_path(environment), *programs})
    return digest([(path, stamp(path)) for path in tools], _python_packages(programs, environment))


def portable_identity(settings: Settings) -> dict[str, str]:
    """Equal on machines whose HIP compilers and device libraries are equal, wherever they are installed."""
    environment = build_environment(settings)
    compiler = hip_compiler(environment)
    if compiler is None:
        return {}
    about = probe_hip(compiler, environment)
    return {"version": about["version"]} | {os.path.basename(f): content_stamp(f) for f in about["files"]}


def _tools_on_path(environment: Mapping[str, str]) -> Iterator[str]:
    folders = [*os.get_exec_path(environment), *(environment.get(name, "") for name in FOLDER_VARIABLES)]
    if compiler := hip_compiler(environment):
        folders += [
            f"{compiler.resolve().parent.parent}/{part}" for part in ("bin", "llvm/bin", "amdgcn/bitcode")
        ]
    for folder in filter(os.path.isabs, folders):
        with suppress(OSError):
            names = os.listdir(folder)
            yield from (f"{folder}/{n}" for n in names if TOOL_NAME.fullmatch(n) or n.endswith(".bc"))


def named_files(settings: Settings, environment: Mapping[str, str]) -> Iterator[str]:
    """Files outside the checkout that the settings name, by path or as a command."""
    commands = [settings.build or "", settings.run or "", *(environment.get(n, "") for n in TOOL_VARIABLES)]
    for text in (*commands, *settings.cmake_args, *settings.env.values()):
        yield from filter(os.path.isfile, named_paths(text, environment))
    for word in {word for command in commands for word in command.split() if "/" not in word}:
        if program := shutil.which(word, path=environment["PATH"]):
            yield program


def named_paths(text: str, environment: Mapping[str, str]) -> list[str]:
    """All that could be an absolute path in a command or a value, with any spaces that are quoted."""
    words = [text]
    with suppress(ValueError):
        lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        words += list(lexer)
    words = [HOME.sub(lambda match: environment.get("HOME", match[0]), word) for word in words]
    paths = [*ABSOLUTE_PATH.findall(words[0]), *(p for word in words for p in PATH_TO_THE_END.findall(word))]
    return list(dict.fromkeys(paths))


def _python_packages(programs: set[str], environment: Mapping[str, str]) -> list[tuple[str, str]]:
    """Triton, IREE, JAX and PyTorch are compilers too."""
    pythons = filter(None, (shutil.which(name, path=environment["PATH"]) for name in ("python", "python3")))
    prefixes = {
        Path(sys.prefix),
        Path(environment.get("HOME", "/"), ".local"),
        *(Path(p).parent.parent for p in (*pythons, *programs)),
    }
    sites = [site for prefix in prefixes for site in prefix.glob("lib/python3*/*-packages")]
    sites += map(Path, filter(os.path.isabs, environment.get("PYTHONPATH", "").split(os.pathsep)))
    return sorted(
        (str(record), stamp(str(record))) for site in sites for record in site.glob("*.dist-info/RECORD")
    )
