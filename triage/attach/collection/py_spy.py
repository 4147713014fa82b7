"""Takes the Python frames of a running process with py-spy, on a machine that has no debugger."""

import json
from pathlib import Path
from typing import Any

from triage.attach.collection.debuggers import NoSnapshot
from triage.attach.collection.hang_groups import Stack, one_frame_stack
from triage.attach.processes import output_of

SECONDS = 60


def _stack(frames: list[dict[str, Any]], threads: int) -> Stack:
    calls = [{"function": each["name"], "file": each["filename"], "line": each["line"]} for each in frames]
    backtrace = [f"{call['function']} at {call['file']}:{call['line']} [Python]" for call in calls]
    return one_frame_stack("??", backtrace, calls, threads)


def stacks_of(program: Path, pid: int) -> list[Stack]:
    """Return each distinct stack, with the main thread's first, or raise NoSnapshot."""
    # py-spy cannot stop a process that triage is tracing, and a hung one stands still anyway.
    status, output = output_of([program, "dump", "--json", "--nonblocking", "--pid", str(pid)], SECONDS)
    try:
        threads = json.loads(output) if status == 0 else []
    except ValueError:
        threads = []
    if not threads:
        reason = output.strip().partition("\n")[0][:300] if status else ""
        raise NoSnapshot(f"py-spy: {reason or 'it gave no stack'}")
    groups: dict[str, list[dict[str, Any]]] = {}
    # The main thread is the oldest, which py-spy lists last.
    threads.reverse()
    for thread in sorted(threads, key=lambda each: each["os_thread_id"] != pid):
        groups.setdefault(json.dumps(thread["frames"]), []).append(thread)
    return [_stack(same[0]["frames"], len(same)) for same in groups.values()]
