"""Takes the stacks of a hung command, or of a running process, and of all their children."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from triage.attach.collection import hang_groups, process_tree, py_spy
from triage.attach.collection.debuggers import Debugger, NoSnapshot, Snapshot
from triage.attach.collection.hang_groups import Group, Sample, one_frame_stack
from triage.attach.collection.process_tree import Process
from triage.text.counting import count
from triage_printers.cpython.layouts import is_cpython_file

MOST_PROCESSES = 96
MOST_DEBUGGERS_AT_ONCE = 8  # each can take a gigabyte for PyTorch's symbols


class HungProcesses(NamedTuple):
    """The processes to take stacks of, parents first."""

    processes: list[Process]
    kernel_waits: dict[int, str]
    problems: list[str]
    cores: Mapping[int, Path] | None = None  # by process; None if the processes are still running
    taken: tuple[list[Group], list[str]] | None = None  # what py-spy read before they were stopped

    @property
    def stoppable(self) -> list[Process]:
        """The processes that a debugger can stop."""
        return [each for each in self.processes if each.pid not in self.kernel_waits]


def select(processes: Sequence[Process], problems: Sequence[str]) -> HungProcesses:
    """Choose among the processes of a tree, and note which of them are stuck in the kernel."""
    chosen, notes = list(processes[:MOST_PROCESSES]), list(problems)
    if len(processes) > len(chosen):
        notes.append(
            f"only the first {MOST_PROCESSES} of {len(processes):,} processes have their stacks taken"
        )
    return HungProcesses(chosen, process_tree.kernel_waits(chosen), notes)


def take_stacks(
    hung: HungProcesses, debuggers: Sequence[Debugger], say: Callable[[str], None]
) -> tuple[list[Group], list[str]]:
    """Read each process with the first debugger that can. Return their groups, and what is missing."""
    names = process_tree.names(hung.processes)
    problems = list(hung.problems)

    def snapshot(debugger: Debugger, process: Process) -> Snapshot:
        if hung.cores is None:
            return debugger.attach(process.pid)
        return debugger.read_core(hung.cores[process.pid], process.executable)

    def sample(process: Process) -> Sample | None:
        name = names[process.pid]
        if process.pid in hung.kernel_waits:
            function = f"the kernel's {hung.kernel_waits[process.pid]}"
            stack = one_frame_stack(function, [f"(it waits in {function}, where no debugger can stop it)"])
            return Sample(process, name, [stack], None)
        if hung.cores is not None and process.pid not in hung.cores:
            return None  # `hung.problems` says why
        failures = []
        for debugger in debuggers:
            try:
                taken = snapshot(debugger, process)
            except NoSnapshot as error:
                failures.append(str(error))
                continue
            problems.extend(gap["message"] for gap in taken["gaps"])
            return Sample(process, name, taken["stacks"], taken)
        problems.append(f"no stack of {name} (pid {process.pid}): {failures[0]}")
        return None

    total = count(len(hung.processes), "process")
    say(f"Reading the stacks of {total} with {debuggers[0].path.name}")
    with ThreadPoolExecutor(min(MOST_DEBUGGERS_AT_ONCE, len(os.sched_getaffinity(0)))) as pool:
        samples = [each for each in pool.map(sample, hung.processes) if each]
    return hang_groups.grouped(samples), list(dict.fromkeys(problems))


def take_python_stacks(hung: HungProcesses, program: Path) -> tuple[list[Group], list[str]]:
    """Read the running Python processes with this py-spy. Return their groups, and what is missing."""
    names = process_tree.names(hung.processes)
    samples, problems = [], [*hung.problems, "no native frames: found no debugger, so py-spy took the stacks"]
    for process in filter(lambda each: is_cpython_file(str(each.executable)), hung.processes):
        try:
            samples.append(Sample(process, names[process.pid], py_spy.stacks_of(program, process.pid), None))
        except NoSnapshot as error:
            problems.append(f"no stack of {names[process.pid]} (pid {process.pid}): {error}")
    return hang_groups.grouped(samples), problems
