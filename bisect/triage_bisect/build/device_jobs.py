"""Lists and runs the jobs by which clang makes the device code of a source, without the host's compile.

`--cuda-device-only` would be simpler, but under the new offload driver it skips the link-time optimisation,
and so gives other code than the build does.
"""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from triage_bisect.launcher.probe import device_target, list_jobs

Job = list[str]


def list_device_jobs(
    command: list[str], folder: Path, environment: Mapping[str, str], stand_in: Path
) -> list[Job]:
    """Return the jobs up to the code objects, with their files in the folder `stand_in`.

    The command names its source, and neither -c nor an output. There are no jobs if it is not clang's.
    """
    stand_in.mkdir(exist_ok=True)
    environment = {**environment, "TMPDIR": str(stand_in)}
    jobs = list_jobs([*command, "-c", "-o", f"{stand_in}/out"], str(folder), environment)
    host = next((number for number, job in enumerate(jobs) if "-cc1" in job and not device_target(job)), None)
    # These only wrap the code objects.
    kept = [job for job in jobs[:host] if "offload-bundler" not in job[0] and "fatbinary" not in job[0]]
    # For NVIDIA's assembler, -o is spelled out.
    kept = [["-o" if word == "--output-file" else word for word in job] for job in kept]
    return kept if kept and device_target(kept[0]) and all("-o" in job for job in kept) else []


def moved(jobs: list[Job], stand_in: Path, folder: Path) -> list[Job]:
    """Return the jobs with their files in another folder."""
    return [[word.replace(str(stand_in), str(folder)) for word in job] for job in jobs]


def prepare(jobs: list[Job], folder: Path) -> tuple[list[str], list[Path]]:
    """Return a command that runs the jobs until one fails, and the files that they end with."""
    outputs = [job[job.index("-o") + 1] for job in jobs]
    for output in outputs:
        Path(output).parent.mkdir(exist_ok=True)  # some versions of clang give each source a folder
    (folder / "jobs.sh").write_bytes(os.fsencode(" && ".join(map(shlex.join, jobs))))
    last = [
        Path(output)
        for number, output in enumerate(outputs)
        if not any(output in word for job in jobs[number + 1 :] for word in job)
    ]
    return ["/bin/sh", str(folder / "jobs.sh")], last
