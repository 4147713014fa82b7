"""A bisection about named kernels, which compiles only the device side of the sources that hold them."""

import re

from msgspec import structs

from triage.compare.equality import same_code
from triage.compare.selection import Selection
from triage.containers.targets import processor_of
from triage.jobs.bisect.observation import Observation, Observer
from triage.jobs.bisect.request import Request
from triage.jobs.builds.artifacts import file_of
from triage.jobs.builds.changed_only import obstacle
from triage.jobs.builds.definitions import plain_name
from triage.jobs.project.project import Project
from triage.kernels.naming.mangling import name_and_stem
from triage.model.kernel import Kernel
from triage_bisect.api.builds import DEVICE_CODE_SUFFIX, Shortcut
from triage_bisect.api.revisions import PinnedCommit

# gemm, gemm_f16|gemm_f32
WORDS = re.compile(r"[A-Za-z_]\w*(?:\|[A-Za-z_]\w*)*")
# ns::gemm<float, 8>(float*)
LABEL = re.compile(r"(?:\w+::)*([A-Za-z_]\w*)(?:[<(][^|]*)?")


class Doubt(Exception):
    """The shortcut might give another answer than whole builds would. The message says why."""


def applies(request: Request, project: Project) -> bool:
    """Return whether the question is only about the device code of some named kernels."""
    others = request.test, request.finding, request.measuring.measure
    is_about_kernels = others == (None, None, None) and not request.build_failure
    is_named = request.report.selection.kernel is not None
    return is_about_kernels and is_named and not request.whole_builds and not obstacle(project.settings)


def _words(pattern: str) -> tuple[str, ...]:
    """Return words of which the source of a selected kernel must hold one, or none if that is not known."""
    if WORDS.fullmatch(pattern):
        names = [
            plain_name(name_and_stem(word)[0]) if word.startswith("_Z") else word
            for word in pattern.split("|")
        ]
        return () if any(name.startswith("_Z") for name in names) else tuple(names)
    return (label[1],) if (label := LABEL.fullmatch(pattern)) else ()


class DeviceObserver(Observer):
    """Observes commits by the shortcut. It raises Doubt if the selected kernels leave their sources."""

    def __init__(self, whole: Observer, selection: Selection) -> None:
        processors = tuple(map(processor_of, selection.targets))
        shortcut = Shortcut(device_only=True, words=_words(selection.kernel or ""), processors=processors)
        super().__init__(_with(whole.project, shortcut), whole.pool, whole.patches)
        self.selection = selection
        self.holders: set[str] = set()  # the objects that hold the selected kernels
        self._linked: str | None = None

    def check(self, point: PinnedCommit, seen: Observation) -> None:
        """Raise Doubt unless a commit has the selected kernels where the first one had them."""
        details, label = seen.built.build.details, seen.built.spec.label
        if details.why_whole:
            raise Doubt(details.why_whole)
        if seen.built.manifest.failure or not details.survey:
            return
        kernels = filter(self.selection.keeps, seen.snapshot.kernels)
        if not (holders := {file_of(kernel).partition(f"{DEVICE_CODE_SUFFIX}/")[0] for kernel in kernels}):
            raise Doubt(f"no source of {label} was seen to hold such a kernel")
        if self.holders not in (set(), holders):
            raise Doubt(f"the kernels are in other sources at {label}")
        if self._linked not in (None, details.survey.linked):
            raise Doubt(f"{label} links other libraries, which may hold kernels")
        self.holders, self._linked = holders, details.survey.linked


class HolderObserver(Observer):
    """Compiles the sources that hold the kernels as the build would, for the report on the culprit."""

    def __init__(self, device: DeviceObserver) -> None:
        shortcut = Shortcut(outputs=tuple(sorted(name.removeprefix("build/") for name in device.holders)))
        super().__init__(_with(device.project, shortcut), device.pool, device.patches)
        self._device = device

    def check(self, point: PinnedCommit, seen: Observation) -> None:
        """Raise Doubt unless the real compile gives the kernels that the search went by."""
        [judged] = self._device.observe({point: seen.built.spec.label})
        assert isinstance(judged, Observation)
        real, quick = map(self._selected, (seen, judged))
        if len(real) != len(quick) or not all(map(same_code, real, quick)):
            raise Doubt(f"{seen.built.spec.label} gives other kernels when its host code is compiled too")

    def _selected(self, seen: Observation) -> list[Kernel]:
        kernels = filter(self._device.selection.keeps, seen.snapshot.kernels)
        return sorted(kernels, key=lambda kernel: (kernel.symbol, kernel.target, file_of(kernel)))


def _with(project: Project, shortcut: Shortcut) -> Project:
    return structs.replace(project, settings=structs.replace(project.settings, shortcut=shortcut))
