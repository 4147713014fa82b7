"""Asks a compiler what it would really run. Standard library only: the launcher imports it.

hipcc is a wrapper, and clang takes flags from variables and configuration files. `-###` sees through all
of that: it names the real clang, the linker, the device libraries, plug-ins and every flag.
"""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import TypedDict

from triage_bisect.arguments import INCLUDE_OPTIONS, OUTPUT_OPTIONS, Arguments
from triage_bisect.stamps import digest, stamp, with_libraries

TIMEOUT = 120
# Debian clang version 15.0.6; gcc version 12.2.0 (Debian 12.2.0-14)
VERSION = re.compile(r"^[^\"\n]{0,40}\b(?:clang|gcc) version \d[\w.+~-]*", re.MULTILINE)
DEVICE_TRIPLES = ("amdgcn", "nvptx", "spirv")
DEVICE_MARK = "compiled_for_a_device"
PROBE_SOURCE = f"#if defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__)\n{DEVICE_MARK}\n#endif\n"


class Probe(TypedDict):
    version: str
    flags: list[str]  # of each front-end job
    files: list[str]  # the programs and libraries that the jobs use
    targets: list[str]
    cacheable: bool


def probe_command(arguments: Arguments) -> list[str]:
    """The same for all the sources that one probe can speak for."""
    return arguments.flags("-D", "-U", "-W", *INCLUDE_OPTIONS)


def probe(command: list[str], source: str, folder: str, environment: Mapping[str, str]) -> Probe:
    """`source` is a stand-in with the suffix of the real one."""
    listing = _run([*command, "-###", "-c", source], folder, environment)
    jobs = _jobs(listing)
    front_ends = [job for job in jobs if "-cc1" in job or os.path.basename(job[0]).startswith("cc1")]
    targets = _targets(jobs)
    named = {os.path.join(folder, word.rpartition("=")[2]) for job in jobs for word in job} - {source}
    version = VERSION.search(listing)
    return Probe(
        version=version[0] if version else "",
        flags=[word for job in front_ends for word in _without_temporaries(job)],
        files=sorted(filter(os.path.isfile, {*named, *with_libraries([command[0], *(j[0] for j in jobs)])})),
        targets=targets,
        cacheable=bool(front_ends),
    )


def preprocesses_for_devices(
    command: list[str], source: str, targets: list[str], folder: str, environment: Mapping[str, str]
) -> bool:
    """ccache learns a source's headers from -E, where clang's new offload driver shows only the host's.

    `source` holds PROBE_SOURCE.
    """
    output = Path(f"{source}.{os.getpid()}.i")
    _run([*command, "-nogpuinc", "-E", source, "-o", str(output)], folder, environment)
    return output.exists() and output.read_bytes().count(DEVICE_MARK.encode()) >= len(targets)


def wrapper_fingerprint(script: str, environment: Mapping[str, str]) -> str:
    """What a compiler script stands for today. It can change while the script stays the same."""
    about = probe([script, "-x", "hip"], os.devnull, "/", environment)
    return digest(about["flags"], [(path, stamp(path)) for path in about["files"]])


def device_target(job: list[str]) -> str | None:
    """The GPU target of a `clang -cc1` job, with its features: "gfx90a:xnack-"."""
    pairs = list(pairwise(job))
    options = dict(pairs)
    if not options.get("-triple", "").startswith(DEVICE_TRIPLES) or "-target-cpu" not in options:
        return None
    features = sorted(
        {v for o, v in pairs if o == "-target-feature" and v[1:] in ("sramecc", "xnack")}, key=lambda v: v[1:]
    )
    return ":".join([options["-target-cpu"], *(feature[1:] + feature[0] for feature in features)])


def _run(command: list[str], folder: str, environment: Mapping[str, str]) -> str:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stderr)


def _jobs(listing: str) -> list[list[str]]:
    try:
        return [shlex.split(line) for line in listing.splitlines() if line.startswith((' "', " /"))]
    except ValueError:
        return []


def _targets(jobs: list[list[str]]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(device_target, jobs))))


def _without_temporaries(job: list[str]) -> list[str]:
    before_temporary = (*OUTPUT_OPTIONS, "-fcuda-include-gpubinary")
    return [
        word
        for previous, word in pairwise(["", *job])
        if previous not in before_temporary
        and not word.startswith(("-cuid=", "-fembed-offload-object=", "-fmessage-length="))
    ]
