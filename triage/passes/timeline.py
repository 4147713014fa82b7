"""Rebuilds the state of a module after each pass, from dumps that each show only a piece of it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from operator import itemgetter
from typing import Generic, TypeVar

from triage.model.kernel import PassStep, Stage
from triage.model.passes import INPUT
from triage.passes.dumps import Dump

Code = TypeVar("Code")
MODULE = "<module>"  # the key of the last dump of the whole module
# A first dump from after one of these shows the input. LLVM's pipelines start with them.
NO_CHANGE = (INPUT, "MemProfRemoveInfo", "Annotation2MetadataPass", "VerifierPass")
UNLISTED = "a pass that the log does not show"


class Timeline(Generic[Code]):
    """Each version of each piece of a module, such as a function.

    A time counts the runs of passes so far, so time 0 is the input.
    """

    def __init__(self) -> None:
        self.names = [INPUT]
        self._titles = [INPUT]
        self._units = [""]
        self._caveats: dict[int, str] = {}
        self._versions: dict[str, list[tuple[int, Code]]] = defaultdict(list)
        self._runs: dict[str, list[int]] = defaultdict(list)
        self._awaited: dict[str, int] = {}  # the last pass on each piece, while no dump has shown its result

    @property
    def now(self) -> int:
        """The time of the last pass so far."""
        return len(self.names) - 1

    def record(
        self, dump: Dump, shown: Mapping[str, Code], ran_on: Collection[str], caveat: str | None = None
    ) -> None:
        """Add a dump, with the pieces that it shows and the functions that its pass ran on."""
        if dump.is_before:
            self._record_before(dump, shown)
        time = self._add_run(dump.name, dump.title, ",".join(dump.functions)) if dump.name else 0
        if caveat:
            self._caveats[time] = caveat
        for key in ran_on:
            self._runs[key].append(time)
        for key, code in shown.items():
            if dump.is_before:
                self._awaited[key] = time
            else:
                self._awaited.pop(key, None)
                self._set(key, time, code)

    def _record_before(self, dump: Dump, shown: Mapping[str, Code]) -> None:
        """Credit what a dump from before a pass shows to the last pass that could have made it."""
        unlisted = None
        # A new piece was made by the last pass on what holds it. With no such pass it is a part of the input.
        holders = [MODULE] if MODULE in shown else [MODULE, *shown]
        created = max(self._awaited.get(key, 0) for key in holders)
        for key, code in shown.items():
            if self.latest(key) == code:
                continue
            if key in self._awaited:
                time = self._awaited[key]
            elif key not in self._versions:
                time = created
            else:
                time = unlisted = unlisted or self._add_run(f"before {dump.name}", UNLISTED, "")
                self._caveats[time] = "the log does not show every pass"
            self._set(key, time, code)

    def _add_run(self, name: str, title: str, unit: str) -> int:
        self.names.append(name)
        self._titles.append(title)
        self._units.append(unit)
        return self.now

    def _set(self, key: str, time: int, code: Code) -> None:
        if self.latest(key) != code:
            self._versions[key].append((time, code))

    def latest(self, key: str) -> Code | None:
        """Return the last version of a piece so far, if any dump has shown it."""
        return self._versions[key][-1][1] if key in self._versions else None

    def at(self, key: str, time: int) -> Code | None:
        """Return a piece as it was at a time, or None if no dump had shown it by then."""
        versions = self.versions(key)
        index = bisect_right(versions, time, key=itemgetter(0))
        return versions[index - 1][1] if index else None

    def versions(self, key: str) -> list[tuple[int, Code]]:
        """Return each version of a piece, with the time at which it came."""
        return self._versions.get(key, [])

    def steps(
        self,
        kernel: str,
        keys: Iterable[str],
        start: int,
        code_at: Callable[[int], Stage],
        end: int | None = None,
    ) -> list[PassStep]:
        """Return the input at `start`, and a step for each later pass that ran on these pieces."""
        keys = list(keys)
        changes = {time for key in keys for time, _ in self.versions(key)}
        times = changes.union(*(self._runs.get(key, ()) for key in keys))
        first = self.names[start]
        caveat = None if first in NO_CHANGE else f"the first dump is from after {first}"
        steps = [PassStep(INPUT, INPUT, "", code_at(start), caveat=caveat)]
        for time in sorted(time for time in times if start < time <= (end or self.now)):
            code = code_at(time) if time in changes else steps[-1].code
            unit = "" if self._units[time] == kernel else self._units[time]
            steps.append(
                PassStep(self.names[time], self._titles[time], unit, code, caveat=self._caveats.get(time))
            )
        return steps

    def last_times(self, key: str, stage_of: Callable[[Code], str]) -> list[int]:
        """Return the last time at which a piece was in each of its stages, highest first."""
        versions = self.versions(key)
        ends = [*(time - 1 for time, _ in versions[1:]), self.now]
        last = {stage_of(code): max(time, end) for (time, code), end in zip(versions, ends, strict=True)}
        return sorted(last.values())
