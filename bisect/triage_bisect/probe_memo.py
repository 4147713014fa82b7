"""Asks each compiler once in a build. Standard library only: the launcher imports it."""

import fcntl
import json
import os
from contextlib import suppress
from pathlib import Path

from triage_bisect.arguments import Arguments
from triage_bisect.environment import stable
from triage_bisect.probe import PROBE_SOURCE, Probe, preprocesses_for_devices, probe, probe_command
from triage_bisect.stamps import digest, stamp


def write_at_once(path: Path, text: str) -> None:
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    partial.write_text(text)
    partial.replace(path)


def probe_once(
    scratch: Path,
    arguments: Arguments,
    folder: str,
    environment: dict[str, str],
    ccache_folder: str | None = None,
) -> Probe:
    command = probe_command(arguments)
    source = scratch / f"probe{os.path.splitext(arguments.sources[0])[1]}"
    # A build may make its own compiler, and make it again.
    key = digest(command, stamp(command[0]), source.name, folder, stable(environment), ccache_folder)
    memo = scratch / f"probe-{key}"
    with memo.with_suffix(".lock").open("w") as lock:
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)  # else all the first jobs of a parallel build would ask
        if memo.exists():
            known: Probe = json.loads(memo.read_text())
            return known
        write_at_once(source, PROBE_SOURCE)
        about = probe(command, str(source), folder, environment)
        if about["cacheable"] and about["targets"] and ccache_folder:
            about["cacheable"] = _ccache_sees_devices(
                about, command, source, folder, environment, ccache_folder
            )
        write_at_once(memo, json.dumps(about))
    return about


def _ccache_sees_devices(
    about: Probe,
    command: list[str],
    source: Path,
    folder: str,
    environment: dict[str, str],
    ccache_folder: str,
) -> bool:
    """A yes is kept for later builds, as an empty file, which no damage can turn into another answer."""
    tools = [(path, stamp(path)) for path in about["files"]]
    proof = Path(
        ccache_folder, "proofs", digest(command, source.name, about["flags"], tools, stable(environment))
    )
    if proof.exists():
        return True
    if not preprocesses_for_devices(command, str(source), about["targets"], folder, environment):
        return False
    with suppress(OSError):
        proof.parent.mkdir(parents=True, exist_ok=True)
        proof.touch()
    return True
