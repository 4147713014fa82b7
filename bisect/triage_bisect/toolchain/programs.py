"""Finds every install of a ROCm, LLVM or CUDA tool, without running any."""

import glob
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

# Only these folders are searched when this variable is set.
ONLY_VARIABLE = "TRIAGE_TOOL_PATH"
ROCM_FOLDERS = ("bin", "llvm/bin", "lib/llvm/bin", "hip/bin")
ROCM_INSTALLS = ("/opt/rocm", "/opt/rocm-*", "/opt/rocm/core-*")
OTHER_INSTALLS = (
    "/usr/lib/llvm-*/bin",
    "/usr/lib64/llvm*/bin",
    "/usr/local/cuda/bin",
    "/usr/local/cuda-*/bin",
)
# TheRock's wheels put a few Python launchers on PATH, and keep the real tools in site-packages.
ROCM_WHEEL_FOLDERS = tuple(
    f"_rocm_sdk_{package}*/{folder}" for package in ("devel", "core") for folder in ("bin", "lib/llvm/bin")
)
WHEEL_FOLDERS = (*ROCM_WHEEL_FOLDERS, "nvidia/cu[0-9]*/bin", "triton/backends/nvidia/bin")

# /opt/rocm-7.10.0/bin/hipcc, /usr/lib/llvm-19/bin/clang, /usr/bin/llvm-dis-19, nvidia/cu13/bin/nvcc
VERSION = re.compile(r"(?:/(?:rocm-|core-|llvm-?|cuda-|cu)(\d+(?:\.\d+)*)/|-(\d+(?:\.\d+)*)$)")
# /usr/lib/llvm-14/bin/llvm-objdump
DISTRIBUTION_LLVM = re.compile(r"/usr/lib(?:64)?/llvm-?\d+/")


def version_of(path: Path) -> tuple[int, ...]:
    """Return the version in a program's path as numbers, so that 7.10 is newer than 7.2."""
    for spelling in (str(path), os.path.realpath(path)):
        if matches := VERSION.findall(spelling):
            return tuple(map(int, "".join(matches[-1]).split(".")))
    return ()


def find_programs(name: str, environment: Mapping[str, str] = os.environ) -> list[Path]:
    """Return every install of a program, best first.

    The user's choice comes first (ROCM_PATH, then PATH), and then the rest, newest first.
    """
    if ONLY_VARIABLE in environment:
        only = _folders(environment[ONLY_VARIABLE])
        return _distinct([*_named(name, only), *_newest_first(_versioned(name, only))])
    path = _folders(environment.get("PATH", os.defpath))
    on_path = _named(name, (each for folder in path for each in (folder, *_rocm_wheels_beside(folder))))
    # A distribution's unversioned llvm-objdump is no choice of the user's, and is often its oldest.
    aliases = [p for p in on_path if _is_distribution_alias(p)]
    rocm = [f"{install}/{folder}" for install in _expand(ROCM_INSTALLS) for folder in ROCM_FOLDERS]
    wheels = _expand(f"{glob.escape(site)}/{folder}" for site in sys.path if site for folder in WHEEL_FOLDERS)
    return _distinct(
        [
            *_named(name, _chosen_folders(environment)),
            *(p for p in on_path if p not in aliases),
            *_newest_first(_named(name, rocm)),
            *_newest_first([*_versioned(name, path), *aliases, *_named(name, _expand(OTHER_INSTALLS))]),
            *_newest_first(_named(name, [os.path.dirname(sys.executable), *wheels])),
        ]
    )


def _chosen_folders(environment: Mapping[str, str]) -> list[str]:
    roots = [environment.get(name) for name in ("ROCM_PATH", "HIP_PATH", "CUDA_PATH", "CUDA_HOME")]
    folders = [f"{root}/{folder}" for root in roots if root for folder in ROCM_FOLDERS]
    return [*_folders(environment.get("HIP_CLANG_PATH", "")), *folders]


def _rocm_wheels_beside(folder: str) -> list[str]:
    """Return the tool folders of the ROCm wheels in the Python environment that a `bin` folder is part of."""
    site = f"{glob.escape(os.path.dirname(folder))}/lib/python3*/*-packages"
    has_wheels = _runs(Path(folder, "rocm-sdk"))
    return _expand(f"{site}/{tools}" for tools in ROCM_WHEEL_FOLDERS) if has_wheels else []


def _is_distribution_alias(path: Path) -> bool:
    return str(path.parent) in ("/usr/bin", "/bin") and bool(DISTRIBUTION_LLVM.match(os.path.realpath(path)))


def _folders(search_path: str) -> list[str]:
    return [os.path.abspath(folder) for folder in search_path.split(os.pathsep) if folder]


def _expand(patterns: Iterable[str]) -> list[str]:
    return [folder for pattern in patterns for folder in sorted(glob.glob(pattern))]


def _named(name: str, folders: Iterable[str]) -> list[Path]:
    return [path for folder in folders if _runs(path := Path(folder, name))]


def _versioned(name: str, folders: Iterable[str]) -> list[Path]:
    found = map(Path, _expand(f"{glob.escape(f'{folder}/{name}')}-[0-9]*" for folder in folders))
    return [p for p in found if p.name[len(name) + 1 :].replace(".", "").isdigit() and _runs(p)]


def _runs(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=version_of, reverse=True)


def _distinct(paths: Iterable[Path]) -> list[Path]:
    first: dict[str, Path] = {}
    for path in paths:
        first.setdefault(os.path.realpath(path), path)
    return list(first.values())
