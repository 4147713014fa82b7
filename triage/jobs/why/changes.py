"""Finds a smallest set of hunks and flags that brings an effect about.

It compiles only the kernel's source where it can. Whole builds serve where it cannot: for a recipe, for a
generated header, and for an edit to the build scripts.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain

from msgspec import Struct, structs

from triage.jobs.builds.artifacts import file_of
from triage.jobs.builds.changed_only import with_shortcut
from triage.jobs.builds.file_edits import SourceDifference
from triage.jobs.builds.source_changes import BUILD_SCRIPT
from triage.jobs.delta_debugging import DeltaDebugger
from triage.jobs.why.case import Case, Sides
from triage.jobs.why.flags import FlagChange, FlagDifference
from triage.jobs.why.hunks import Hunk, Patch, single_edits
from triage.jobs.why.session import CannotTry
from triage.model.explanation import FlagEdit, KernelExplanation, Note, Setting
from triage.text.counting import count
from triage.text.progress_bar import ProgressBar
from triage_bisect.api.builds import BuildSpec, Option, Shortcut, Variation, options_of
from triage_bisect.api.revisions import with_files

Change = Hunk | FlagChange
# Takes the files that differ from the new side's, and the options. Says whether they have the effect.
Experiment = Callable[[dict[str, bytes | None], tuple[Option, ...]], bool | None]


class Search(Struct):
    """A search among hunks and flags. The new side is known to have the effect."""

    patch: Patch
    flags: FlagDifference
    experiment: Experiment
    answer: KernelExplanation
    workers: int = 1
    guess: Callable[[Change], bool] | None = None

    def run(self) -> bool | None:
        """Put a smallest set into the answer. Return False if none is needed, and None if that is unknown."""
        changes: list[Change] = [*self.patch.hunks, *self.flags.changes]
        if not changes:
            return False
        if (without_any := self._test([])) is not False:
            return None if without_any is None else False
        self.answer.hunks_searched = len(self.patch.hunks)
        clusters: list[Sequence[Change]] = [*self.patch.clusters(), *([flag] for flag in self.flags.changes)]
        if len(clusters) < len(changes):
            changes = self._minimise(clusters)
        found = self._minimise([[change] for change in changes])
        hunks, flags = _hunks(found), _flags(found)
        whole_flags = self.flags
        self.flags, parts = whole_flags.with_umbrellas_split(flags)
        if len(parts) == len(flags) or not self._test([*hunks, *parts]) or self._test(hunks) is not False:
            self.flags, parts = whole_flags, flags
        finer: list[Change] = [*single_edits(hunks), *parts]
        if len(finer) > len(found):
            self.guess = None
            self._minimise([[change] for change in finer])
        return True

    def _test(self, changes: Sequence[Change]) -> bool | None:
        return self.experiment(self.patch.files(_hunks(changes)), self.flags.options(changes))

    def _minimise(self, groups: Sequence[Sequence[Change]]) -> list[Change]:
        """Return the changes of a smallest set of these groups, and put them into the answer."""
        search = DeltaDebugger(groups, lambda chosen: self._test([*chain(*chosen)]), self.workers)
        guess = self.guess
        try:
            found = [*chain(*search.minimise(guess and (lambda group: any(map(guess, group)))))]
        except BaseException:
            if len(search.best) < len(groups):
                self._record([*chain(*search.best)])
            if self.answer.hunks or self.answer.flags:
                text = "These changes are enough for the effect, but fewer may be: the search was cut short."
                self.answer.notes.append(Note("hunks", text))
            raise
        self._record(found, [*chain(*search.entangled())])
        return found

    def _record(self, changes: list[Change], entangled: Sequence[Change] = ()) -> None:
        self.answer.hunks = self.patch.described(_hunks(changes), _hunks(entangled))
        if flags := _flags(changes):
            edits = [FlagEdit(_text(flag.old), _text(flag.new)) for flag in flags]
            self.answer.flag_edits, self.answer.flags = edits, [edit.new or edit.old or "" for edit in edits]


def _text(option: Option | None) -> str | None:
    return None if option is None else " ".join(option)


def _hunks(changes: Sequence[Change]) -> list[Hunk]:
    return [change for change in changes if isinstance(change, Hunk)]


def _flags(changes: Sequence[Change]) -> list[FlagChange]:
    return [change for change in changes if isinstance(change, FlagChange)]


def find_changes(case: Case) -> None:
    """Put the hunks, the flags or the settings that bring the effect about into the answer."""
    answer, sides = case.answer, case.sides
    is_needed = None
    with suppress(CannotTry):  # whole builds give the same answer, and the other parts say what is wrong
        is_needed = _search_in_source(case)
    old_flags, new_flags = (side.built.spec.settings.overrides.flags for side in (sides.old, sides.new))
    # The sources may have set a flag, or generated a header.
    may_be_in_build = sides.difference.paths and (not is_needed or (answer.flags and old_flags == new_flags))
    if is_needed is None or may_be_in_build:

        def has_effect(spec: BuildSpec) -> bool | None:
            if spec.settings.shortcut:  # it links nothing, so the kernel's files are objects or generated
                objects = tuple(file_of(kernel).removeprefix("build/") for kernel in (case.old, case.new))
                spec = with_shortcut(spec, Shortcut(outputs=objects))
            verdict = case.verdict_of_build(case.session.build(spec))
            return verdict.has_effect if verdict else None

        is_needed = search_in_builds(sides, answer, has_effect)
    if is_needed is False and not answer.flags:
        blame_settings(sides, answer)


def _search_in_source(case: Case) -> bool | None:
    old, new = case.compilers
    tried = 0

    def experiment(files: dict[str, bytes | None], options: tuple[Option, ...]) -> bool | None:
        nonlocal tried
        # clang can be given other contents for a file, but not made to miss it.
        contents = tuple((path, content or b"") for path, content in files.items())
        same = options == new.device.options
        verdict = case.try_compile(new, Variation(files=contents, options=None if same else options))
        tried += 1
        bar.detail = count(tried, "compile")
        bar.update(tried)
        return verdict.has_effect if verdict else None

    can_vary = old.device.options and new.device.options
    flags = FlagDifference.between(old.device.options if can_vary else new.device.options, new.device.options)
    with ProgressBar("searching the hunks and flags") as bar:
        return Search(case.patch, flags, experiment, case.answer, case.session.workers).run()


def search_in_builds(
    sides: Sides, answer: KernelExplanation, has_effect: Callable[[BuildSpec], bool | None]
) -> bool | None:
    """Search among all edited files and the sides' own flags, with a whole build for each try."""
    old, new = sides.old.built, sides.new.built
    # With a moved file under both of its names, a build that takes every source in a folder would break.
    difference = SourceDifference(old.spec.source, new.spec.source)
    patch = Patch(difference, difference.paths)
    flags = FlagDifference.between(*(options_of(each.spec.settings.overrides.flags) for each in (old, new)))
    tried = 0

    def experiment(files: dict[str, bytes | None], options: tuple[Option, ...]) -> bool | None:
        nonlocal tried
        tried += 1
        settings = new.spec.settings
        overrides = structs.replace(
            settings.overrides, flags=tuple(word for each in options for word in each)
        )
        source = with_files(new.spec.source, files, old.spec.source)
        return has_effect(
            BuildSpec.of(f"try {tried}", source, structs.replace(settings, overrides=overrides))
        )

    read = (
        {hunk.file for hunk in answer.hunks}
        if answer.flags
        else {*old.build.details.read, *new.build.details.read}
    )

    def is_likely(change: Change) -> bool:
        return not isinstance(change, Hunk) or change.path in read or bool(BUILD_SCRIPT.search(change.path))

    is_needed = Search(patch, flags, experiment, answer, guess=is_likely).run()
    if is_needed is None:
        reason = "the old sources give no such kernel when they are built as the new side is"
        answer.not_tried.append(Note("hunks", reason))
    return is_needed


def blame_settings(sides: Sides, answer: KernelExplanation) -> None:
    """Name what else differs, once the old sources with the old flags have shown the effect."""
    old, new = sides.old.built, sides.new.built
    differing: dict[Setting, bool] = {
        "compiler": (
            old.manifest.compiler,
            old.manifest.other_compilers,
            old.spec.settings.overrides.compiler,
        )
        != (new.manifest.compiler, new.manifest.other_compilers, new.spec.settings.overrides.compiler),
        "target": old.spec.settings.arch != new.spec.settings.arch,
        "environment": old.spec.settings.env != new.spec.settings.env,
    }
    # A single variable may be how the user chose the compiler, and then it is no second difference.
    variables = {name for name, _ in old.spec.settings.env.items() ^ new.spec.settings.env.items()}
    is_chosen_by_option = old.spec.settings.overrides.compiler != new.spec.settings.overrides.compiler
    if differing["compiler"] and len(variables - {"ROCM_PATH", "HIP_PATH"}) <= (not is_chosen_by_option):
        differing["environment"] = False
    answer.settings = [name for name, differs in differing.items() if differs]
    if not answer.settings:
        reason = "a second build of the old sources shows the effect too, so the build is not repeatable"
        answer.not_tried.append(Note("hunks", reason))
