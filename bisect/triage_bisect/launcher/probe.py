"""Asks a compiler what it would really run.

hipcc is a wrapper, and clang takes flags from variables and configuration files. `-###` sees through all of
that: it names the real clang, the linker, the device libraries, plug-ins and every flag.
"""

import os
import re
import shlex
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Literal, TypedDict

from triage_bisect.launcher.arguments import OUTPUT_OPTIONS
from triage_bisect.system.queries import query
from triage_bisect.system.stamps import with_compiler_libraries

# Debian clang version 15.0.6; gcc version 12.2.0 (Debian 12.2.0-14)
VERSION = re.compile(r"^[^\"\n]{0,40}\b(?:clang|gcc) version \d[\w.+~-]*", re.MULTILINE)
DEVICE_TRIPLES = ("amdgcn", "amdgpu", "nvptx", "spirv")
# From clang 24 on, the triple names the processor or its family.
# amdgpu9.42-amd-amdhsa, amdgpu9.4-amd-amdhsa
SUBARCH_TRIPLE = re.compile(r"amdgpu(\d+)(?:\.(\w\w)(s?)|\.(\d))?-")
# -O2, -Os
OPTIMIZATION = re.compile(r"-O(?:\d|s|z|g|fast)?")
# clang++: error: unknown argument: '-fx'. Older versions still list the jobs, and exit with 0.
DRIVER_ERROR = re.compile(r"^\S+: error: ", re.MULTILINE)
PASS_MARK = "seen_by_one_pass"
PROBE_SOURCE = f"{PASS_MARK}\n"
# How ccache gets the text of every pass: from one -E, or from one for the host and one for the devices.
Preprocessor = Literal["together", "separate"]


class Probe(TypedDict):
    """What a compiler driver said that it would run for a command."""

    version: str
    flags: list[str]  # of each front-end job
    files: list[str]  # the programs and libraries that the jobs use
    targets: list[str]
    optimization: str | None  # of the device code
    passes: int  # how often the source is compiled: once for the host, and once for each target
    preprocessor: Preprocessor | None  # None unless ccache was shown to see every pass


def probe(command: list[str], source: str, folder: str, environment: Mapping[str, str]) -> Probe:
    """Ask a compiler for the jobs of a command. `source` is a dummy file with the suffix of the real one."""
    listing = query([*command, "-###", "-c", source], environment, folder).errors
    jobs = _jobs(listing)
    front_ends = [job for job in jobs if "-cc1" in job or os.path.basename(job[0]).startswith("cc1")]
    named = {os.path.join(folder, word.rpartition("=")[2]) for job in jobs for word in job} - {source}
    version = VERSION.search(listing)
    return Probe(
        version=version[0] if version else "",
        flags=[word for job in front_ends for word in _without_temporaries(job)],
        files=sorted(
            filter(os.path.isfile, {*named, *with_compiler_libraries([command[0], *(j[0] for j in jobs)])})
        ),
        targets=list(dict.fromkeys(filter(None, map(device_target, jobs)))),
        optimization=next((optimization(job) for job in front_ends if device_target(job)), None),
        passes=sum(source in job for job in front_ends),
        preprocessor=None,
    )


def list_jobs(command: list[str], folder: str, environment: Mapping[str, str]) -> list[list[str]]:
    """Return the jobs that a compiler would run for a command, or none if it refuses the command."""
    listing = query([*command, "-###"], environment, folder).errors
    return [] if DRIVER_ERROR.search(listing) else _jobs(listing)


def count_preprocessed(command: list[str], source: str, folder: str, environment: Mapping[str, str]) -> int:
    """Return the number of passes whose text -E shows. `source` holds PROBE_SOURCE."""
    output = Path(f"{source}.{os.getpid()}.i")
    output.write_bytes(b"")
    query([*command, "-nogpuinc", "-E", source, "-o", output], environment, folder)
    return output.read_bytes().count(PASS_MARK.encode()) if output.exists() else 0


def compiler_version(program: str, environment: Mapping[str, str]) -> str:
    """Ask a compiler for its version, since its file name need not tell."""
    version = VERSION.search(query([program, "-v"], environment, "/").errors)
    return version[0] if version else ""


def device_target(job: list[str]) -> str | None:
    """Return the GPU target of a `clang -cc1` job, with its features: "gfx90a:xnack-"."""
    pairs = list(pairwise(job))
    options = dict(pairs)
    triple = options.get("-triple", "")
    processor = options.get("-target-cpu") or _processor_in_triple(triple)
    if not triple.startswith(DEVICE_TRIPLES) or not processor:
        return None
    target = [processor]
    for feature in ("sramecc", "xnack"):
        for sign, flag in (("+", f"-m{feature}"), ("-", f"-mno-{feature}")):  # the flags came with clang 23
            if ("-target-feature", sign + feature) in pairs or flag in job:
                target.append(feature + sign)
    return ":".join(target)


def optimization(job: list[str]) -> str:
    """Return the optimisation level of a `clang -cc1` job."""
    return next(filter(OPTIMIZATION.fullmatch, reversed(job)), "-O0")


def _processor_in_triple(triple: str) -> str | None:
    if not (match := SUBARCH_TRIPLE.match(triple)):
        return None
    major, stepping, strict, family = match.groups()
    if stepping:
        return f"gfx{major}{stepping}" + ("-strict" if strict else "")
    return f"gfx{major}-{family}-generic" if family else f"gfx{major}-generic"


def _jobs(listing: str) -> list[list[str]]:
    try:
        return [shlex.split(line) for line in listing.splitlines() if line.startswith((' "', " /"))]
    except ValueError:
        return []


def _without_temporaries(job: list[str]) -> list[str]:
    before_temporary = (*OUTPUT_OPTIONS, "-fcuda-include-gpubinary", "-foffload-include-binary")
    return [
        word
        for previous, word in pairwise(["", *job])
        if previous not in before_temporary
        and not word.startswith(("-cuid=", "-fembed-offload-object=", "-fmessage-length="))
    ]
