"""Groups the processes of a hang by where they are, with the odd one out first."""

import os
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from triage.attach.collection.debuggers import Snapshot, own_frame
from triage.attach.collection.process_tree import Process
from triage.model.finding import Finding
from triage.text.counting import count, some
from triage_printers.folding import shorten

Stack = dict[str, Any]  # one of a snapshot's `stacks`

NAMES_SHOWN = 4
GROUPS_AS_FINDINGS = 4
PAGE_OFFSET = 0xFFF  # the part of an address that is the same wherever a library is loaded
# /usr/lib/python3.12/threading.py, /venv/lib/python3.12/site-packages/torch/cuda/streams.py, <frozen runpy>
LIBRARY_CODE = re.compile(r"/lib(?:64)?/python3[\d.]*t?/|^<frozen ")
# __GI___wait4, /lib/python3.12/subprocess.py:Popen.communicate, /venv/torch/distributed/run.py:main
WAITS_FOR_CHILDREN = re.compile(
    r"(?:^|_)(?:wait[34]|waitp?id|sigsuspend)$|/subprocess\.py:|/torch/distributed/run\.py:"
    r"|/multiprocessing/(?:(?:process|spawn)\.py:(?:\w+\.)?join$|resource_tracker\.py:main$)"
)


class Sample(NamedTuple):
    """A process and its stacks. The main thread's comes first."""

    process: Process
    name: str
    stacks: list[Stack]
    snapshot: Snapshot | None  # None if no debugger has read the process


class Group(NamedTuple):
    """Processes that are in the same place. The first stands for them all."""

    samples: list[Sample]
    stack: Stack  # the main thread's, unless only another thread sets the group apart
    peers: int  # the number of processes that do the same job, these included
    usual: "Group | None" = None  # for the odd ones out, the group that most of their peers are in

    @property
    def members(self) -> str:
        """The processes, such as "rank 0 (pid 41), rank 1 (pid 42)"."""
        return some([f"{each.name} (pid {each.process.pid})" for each in self.samples], NAMES_SHOWN)


def one_frame_stack(
    function: str, backtrace: list[str], python: Sequence[object] = (), threads: int = 1
) -> Stack:
    """Return a stack in the form of a snapshot's, for threads that no debugger has read."""
    frame = {"function": function, "file": None, "line": None, "library": None, "pc": "0x0", "python": python}
    return {"count": threads, "waves": False, "frames": [frame], "backtrace": backtrace}


def _frame_to_name(stack: Stack) -> dict[str, Any]:
    """Return the frame that best tells where a thread is: the innermost of the user's own code."""
    calls = _python_calls(stack)
    own = [call for call in calls if not LIBRARY_CODE.search(call["file"] or "")]
    frames = [*own, *calls, own_frame(stack), *stack["frames"]]
    return next((frame for frame in frames if frame["function"].strip("?")), own_frame(stack))


def _where(stack: Stack) -> str:
    """Return where a thread is, such as "load_batch (train.py:12)"."""
    frame = _frame_to_name(stack)
    line = f" ({os.path.basename(frame['file'])}:{frame['line']})" if frame["file"] and frame["line"] else ""
    return shorten(frame["function"]) + line if frame["function"].strip("?") else "an unnamed function"


def _python_calls(stack: Stack) -> list[dict[str, Any]]:
    return [call for frame in stack["frames"] for call in frame["python"]]


def _python_place(stack: Stack) -> Hashable:
    return tuple(tuple(call.values()) for call in _python_calls(stack))


def _native_place(stack: Stack) -> Hashable:
    """Return the frames inside the innermost Python frame. The first has no line, since it may spin."""
    places: list[Hashable] = []
    for index, frame in enumerate(stack["frames"]):
        if frame["python"]:
            break
        is_named = frame["function"] != "??"
        detail = frame["line"] if is_named else int(frame["pc"], 16) & PAGE_OFFSET
        places.append((frame["function"], frame["library"], detail if index else None))
    return tuple(places)


def _place(stack: Stack) -> Hashable:
    return _python_place(stack) or _native_place(stack)


def _other_threads(sample: Sample) -> frozenset[Hashable]:
    return frozenset(map(_place, sample.stacks[1:]))


def _split(samples: Sequence[Sample], key: Callable[[Sample], Hashable]) -> list[list[Sample]]:
    """Return the samples in groups, the smallest first."""
    groups: dict[Hashable, list[Sample]] = {}
    for sample in samples:
        groups.setdefault(key(sample), []).append(sample)
    return sorted(groups.values(), key=len)


def _has_majority(parts: list[list[Sample]]) -> bool:
    return len(parts) > 1 and 2 * len(parts[-1]) > sum(map(len, parts))


def _peer_groups(peers: Sequence[Sample]) -> list[Group]:
    """Split processes that do the same job by their main threads' Python frames, if they have any.

    If those agree, native frames and then other threads decide. These vary by chance, so they count only
    when most of the processes agree on them.
    """
    parts = _split(peers, lambda each: _place(each.stacks[0]))
    if len(parts) == 1 and _has_majority(finer := _split(peers, lambda each: _native_place(each.stacks[0]))):
        parts = finer
    usual_threads = None
    if len(parts) == 1 and _has_majority(finer := _split(peers, _other_threads)):
        parts, usual_threads = finer, _other_threads(finer[-1][0])

    def group(part: list[Sample]) -> Group:
        main, *others = part[0].stacks
        unusual = [each for each in others if usual_threads is not None and _place(each) not in usual_threads]
        return Group(part, next(iter(unusual), main), len(peers))

    *rarer, commonest = map(group, parts)
    return [
        *(each._replace(usual=commonest) if len(each.samples) < len(parts[-1]) else each for each in rarer),
        commonest,
    ]


def _waits_for_children(stack: Stack) -> bool:
    native = [frame["function"] for frame in stack["frames"][:3]]
    python = [f"{call['file']}:{call['function']}" for call in _python_calls(stack)]
    return any(map(WAITS_FOR_CHILDREN.search, [*native, *python]))


def grouped(samples: Sequence[Sample]) -> list[Group]:
    """Return the groups. Those of one job stay together, with the rarest first.

    Jobs whose processes disagree come first, and parents before their children. Shells and launchers, which
    only wait for a child to end, come last.
    """

    def order(groups: list[Group]) -> tuple[bool, bool, int]:
        only_waits = all(_waits_for_children(group.samples[0].stacks[0]) for group in groups)
        return only_waits, len(groups) == 1, groups[0].samples[0].process.depth

    jobs = map(_peer_groups, _split(samples, lambda each: each.process.role))
    return [group for groups in sorted(jobs, key=order) for group in groups]


def _summary(group: Group) -> str:
    is_one, main, where = len(group.samples) == 1, group.samples[0].stacks[0], _where(group.stack)
    if group.stack is not main:
        odd = f"only {group.members} {'has' if is_one else 'have'} a thread in {where}"
        return f"{group.peers} processes are in {_where(main)}, and {odd}"
    text = f"{group.members} {'is' if is_one else 'are'} in {where}"
    if group.usual is None:
        return text
    others, usually = f"{len(group.usual.samples)} others", _where(group.usual.stack)
    if usually == where:
        return f"{text}, with other stacks than the {others} there"
    return f"{text}, while {others} are in {usually}"


def findings(groups: Sequence[Group]) -> list[Finding]:
    """Return the first groups as findings, of which the very first is the error."""
    return [
        Finding(
            category="runtime",
            severity="warning" if index else "error",
            message=_summary(group) if index else f"Hang: {_summary(group)}",
            file=_frame_to_name(group.stack)["file"],
            line=_frame_to_name(group.stack)["line"],
            stack=[line.strip() for line in group.stack["backtrace"]],
            producer="triage attach",
            fingerprint=f"hang-{index + 1}",
        )
        for index, group in enumerate(groups[:GROUPS_AS_FINDINGS])
        if not index or not _waits_for_children(group.stack)
    ]


def _lines(group: Group) -> Iterator[str]:
    first = group.samples[0]
    yield f"== {_summary(group)}"
    for index, stack in enumerate(first.stacks):
        threads = count(stack["count"], "wave" if stack["waves"] else "thread")
        yield f"{threads} of pid {first.process.pid}" + ("" if index else ", with the main thread")
        yield from (f"  {line}" for line in stack["backtrace"])
    yield ""


def text(groups: Sequence[Group]) -> str:
    """Return every thread's stack in the first process of each group."""
    return "\n".join(line for group in groups for line in _lines(group))
