"""Probes each distinct compiler command once in a build."""

import fcntl
import json
import os
from contextlib import suppress
from pathlib import Path

from triage_bisect.launcher.arguments import INCLUDE_OPTIONS, Arguments
from triage_bisect.launcher.probe import PROBE_SOURCE, Preprocessor, Probe, count_preprocessed, probe
from triage_bisect.system.environment import cache_key_variables
from triage_bisect.system.folders import write_atomically
from triage_bisect.system.stamps import digest, stamp

# Under clang's new offload driver, -E shows only the host's code. ccache puts this script in front of its
# preprocessor command, and so gets the code of each device as well.
DEVICE_PREPROCESSOR = "preprocess-devices"
DEVICE_PREPROCESSOR_SCRIPT = """#!/bin/sh
"$@" || exit
output= previous=
for word; do
    shift
    if [ "$previous" = -o ]; then output=$word; elif [ "$word" != -o ]; then set -- "$@" "$word"; fi
    previous=$word
done
[ -z "$output" ] || exec >>"$output"
exec "$@" --cuda-device-only -Qunused-arguments
"""


def probe_once(
    scratch: Path,
    arguments: Arguments,
    folder: str,
    environment: dict[str, str],
    ccache_folder: str | None = None,
) -> Probe:
    """Probe a compile command. With a folder for ccache, also find how ccache can see all of its code."""
    # Without what differs from source to source, one probe serves many.
    command = arguments.flags("-D", "-U", "-W", *INCLUDE_OPTIONS)
    source = scratch / f"probe{os.path.splitext(arguments.sources[0])[1]}"
    # A build may make its own compiler, and make it again.
    key = digest(
        command, stamp(command[0]), source.name, folder, cache_key_variables(environment), ccache_folder
    )
    memo = scratch / f"probe-{key}"
    with memo.with_suffix(".lock").open("w") as lock:
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)  # else all the first jobs of a parallel build would ask
        if memo.exists():
            known: Probe = json.loads(memo.read_text())
            return known
        write_atomically(source, PROBE_SOURCE)
        about = probe(command, str(source), folder, environment)
        if ccache_folder:
            about["preprocessor"] = _preprocessor(about, command, source, folder, environment, ccache_folder)
        write_atomically(memo, json.dumps(about))
    return about


def _preprocessor(
    about: Probe,
    command: list[str],
    source: Path,
    folder: str,
    environment: dict[str, str],
    ccache_folder: str,
) -> Preprocessor | None:
    """Return a way to preprocess that is shown to give the text of every pass, if there is one.

    A proof is kept for later builds as an empty file, which no damage can turn into another answer.
    """
    if about["passes"] < 2:
        return "together" if about["passes"] else None
    tools = [(path, stamp(path)) for path in about["files"]]
    key = digest(command, source.name, about["flags"], tools, cache_key_variables(environment))
    prefixes: dict[Preprocessor, list[str]] = {
        "together": [],
        "separate": [str(source.with_name(DEVICE_PREPROCESSOR))],
    }
    proofs = {way: Path(ccache_folder, "proofs", f"{key}-{way}") for way in prefixes}
    if proved := [way for way, proof in proofs.items() if proof.exists()]:
        return proved[0]
    for way, prefix in prefixes.items():
        if count_preprocessed([*prefix, *command], str(source), folder, environment) == about["passes"]:
            with suppress(OSError):
                proofs[way].parent.mkdir(parents=True, exist_ok=True)
                proofs[way].touch()
            return way
    return None
