"""Lists a process and all that it has started, from /proc."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# The launchers of PyTorch, Open MPI, MPICH and Slurm set these. One launcher often starts another, so the
# first that any process has is the one that counts.
RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID", "LOCAL_RANK")
# python3.12, bash
INTERPRETER = re.compile(r"python[\d.]*t?|(?:ba|da|z)?sh")
# 4021
NUMBER = re.compile(r"\d{1,9}")
SECONDS_IN_THE_KERNEL = 0.5


class Process(NamedTuple):
    """A running process. Its arguments and variables can be private, so they go into no attachment."""

    pid: int
    parent: int
    depth: int  # 0 for the process that the tree starts from
    executable: Path
    arguments: list[str]
    ranks: dict[str, int]  # by variable

    @property
    def role(self) -> tuple[int, Path, str]:
        """What processes that do the same job share, such as all ranks or all their data loaders."""
        words = (word for word in self.arguments[1:] if not word.startswith("-"))
        script = next(words, "") if INTERPRETER.fullmatch(self.executable.name) else ""
        return self.depth, self.executable, NUMBER.sub("", script)


def status_of(pid: int) -> dict[str, str]:
    """Return the fields of /proc/PID/status, or none if the process has ended."""
    with suppress(OSError):
        lines = Path(f"/proc/{pid}/status").read_text(errors="replace").split("\n")
        return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    return {}


def arguments_of(pid: int) -> list[str]:
    """Return the command line of a process, or raise OSError."""
    return os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).removesuffix("\0").split("\0")


def environment_of(pid: int) -> dict[str, str]:
    """Return the variables that a process was started with, or raise OSError."""
    words = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
    return dict(word.partition("=")[::2] for word in words if word)


def _process(pid: int, parent: int, depth: int) -> Process:
    given = environment_of(pid)
    ranks = {name: int(given[name]) for name in RANK_VARIABLES if NUMBER.fullmatch(given.get(name, ""))}
    return Process(pid, parent, depth, Path(f"/proc/{pid}/exe").readlink(), arguments_of(pid), ranks)


def _ids(root: int, with_orphans: bool) -> Iterator[tuple[int, int, int]]:
    """Yield each process's id, its parent's and its depth."""
    statuses = {int(name): status_of(int(name)) for name in os.listdir("/proc") if name.isdigit()}
    parents = {pid: int(status["PPid"]) for pid, status in statuses.items() if status and pid != os.getpid()}
    children: dict[int, list[int]] = {}
    session = {pid for pid in parents if with_orphans and statuses[pid]["NSsid"].split()[0] == str(root)}
    for pid, parent in sorted(parents.items()):
        is_orphan = pid in session and pid != root and parent not in session
        children.setdefault(root if is_orphan else parent, []).append(pid)
    level, depth = [root] if root in parents else [], 0
    while level:
        yield from ((pid, parents[pid], depth) for pid in level if not statuses[pid]["State"].startswith("Z"))
        level, depth = [child for pid in level for child in children.pop(pid, [])], depth + 1


def process_tree(root: int, with_orphans: bool = False) -> tuple[list[Process], list[str]]:
    """Return the process and its descendants, parents first, and why any of them cannot be looked at.

    `with_orphans` adds those in its session whose parents have ended. triage itself is left out.
    """
    found, problems = [], []
    for pid, parent, depth in _ids(root, with_orphans):
        try:
            found.append(_process(pid, parent, depth))
        except PermissionError:
            problems.append(f"no stack of process {pid}: permission denied")
        except OSError:  # it has just ended
            pass
    return found, problems


def kernel_waits(processes: Sequence[Process]) -> dict[int, str]:
    """Return the kernel's function for each process whose main thread is stuck there, as in a GPU's driver.

    No debugger can stop such a thread.
    """
    waiting = {
        each.pid: status for each in processes if (status := status_of(each.pid)).get("State", " ")[0] == "D"
    }
    time.sleep(SECONDS_IN_THE_KERNEL if waiting else 0)
    waits = {}
    for pid, before in waiting.items():
        now = status_of(pid)
        if all(now.get(field) == before[field] for field in ("State", "voluntary_ctxt_switches")):
            with suppress(OSError):
                waits[pid] = Path(f"/proc/{pid}/wchan").read_text().removeprefix("0") or "??"
    return waits


def names(processes: Sequence[Process]) -> dict[int, str]:
    """Return what to call each process, such as "rank 2", "child of rank 2" or "python3"."""
    variable = next((name for name in RANK_VARIABLES if any(name in each.ranks for each in processes)), "")
    ranks = {each.pid: each.ranks.get(variable) for each in processes}

    def name(process: Process) -> str:
        rank = ranks[process.pid]
        if rank is None:
            return process.executable.name
        return f"child of rank {rank}" if ranks.get(process.parent) == rank else f"rank {rank}"

    return {each.pid: name(each) for each in processes}
