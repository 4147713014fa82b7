"""Finds a smallest set of hunks and flags that brings an effect about.

It compiles only the kernel's source where it can. Whole builds serve where it cannot: for a recipe, for a
generated header, and for an edit to the build scripts.
"""

import itertools
from collections.abc import Callable
from contextlib import suppress

from msgspec import structs

from triage.jobs.builds.artifacts import file_of
from triage.jobs.builds.file_edits import SourceDifference
from triage.jobs.builds.source_changes import BUILD_SCRIPT
from triage.jobs.why.case import Case, Sides
from triage.jobs.why.flags import FlagDifference
from triage.jobs.why.hunks import Hunk, Patch
from triage.jobs.why.question import Verdict
from triage.jobs.why.search import Change, Outcome, Search
from triage.jobs.why.session import CannotTry
from triage.model.explanation import KernelExplanation, Note, Setting
from triage.text.counting import count
from triage.text.progress_bar import ProgressBar
from triage_bisect.api.builds import BuildSpec, Option, Shortcut, Variation, options_of
from triage_bisect.api.revisions import with_files


def _outcome(verdict: Verdict | None) -> Outcome:
    return Outcome(verdict.has_effect, verdict.is_like_new) if verdict else Outcome(None)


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

        def try_build(spec: BuildSpec) -> Outcome:
            if spec.settings.shortcut:  # it links nothing, so the kernel's files are objects or generated
                objects = tuple(file_of(kernel).removeprefix("build/") for kernel in (case.old, case.new))
                spec = spec.varied(spec.label, shortcut=Shortcut(outputs=objects))
            return _outcome(case.verdict_of_build(case.session.build(spec)))

        is_needed = search_in_builds(sides, answer, try_build)
    if is_needed is False and not answer.flags:
        blame_settings(sides, answer)


def _search_in_source(case: Case) -> bool | None:
    old, new = case.compilers
    tries = itertools.count(1)

    def experiment(files: tuple[tuple[str, bytes | None], ...], options: tuple[Option, ...]) -> Outcome:
        # clang can be given other contents for a file, but not made to miss it.
        contents = tuple((path, content or b"") for path, content in files)
        same = options == new.device.options
        verdict = case.try_compile(new, Variation(files=contents, options=None if same else options))
        bar.detail = count(done := next(tries), "compile")
        bar.update(done)
        return _outcome(verdict)

    can_vary = old.device.options and new.device.options
    flags = FlagDifference.between(old.device.options if can_vary else new.device.options, new.device.options)
    with ProgressBar("searching the hunks and flags") as bar:
        return Search(case.patch, flags, experiment, case.answer, case.session.workers).run()


def search_in_builds(
    sides: Sides, answer: KernelExplanation, try_build: Callable[[BuildSpec], Outcome]
) -> bool | None:
    """Search among all edited files and the sides' own flags, with a whole build for each try."""
    old, new = sides.old.built, sides.new.built
    # With a moved file under both of its names, a build that takes every source in a folder would break.
    difference = SourceDifference(old.spec.source, new.spec.source)
    patch = Patch(difference, difference.paths)
    flags = FlagDifference.between(*(options_of(each.spec.settings.overrides.flags) for each in (old, new)))
    tries = itertools.count(1)

    def experiment(files: tuple[tuple[str, bytes | None], ...], options: tuple[Option, ...]) -> Outcome:
        overrides = structs.replace(new.spec.settings.overrides, flags=tuple(itertools.chain(*options)))
        settings = structs.replace(new.spec.settings, overrides=overrides)
        source = with_files(new.spec.source, dict(files), old.spec.source)
        return try_build(BuildSpec.of(f"try {next(tries)}", source, settings))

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
    builds = sides.old.built, sides.new.built
    old, new = (built.spec.settings for built in builds)
    old_versions, new_versions = ((each.manifest.compiler, each.manifest.other_compilers) for each in builds)
    is_chosen_by_option = old.overrides.compiler != new.overrides.compiler
    differing: dict[Setting, bool] = {
        "compiler": is_chosen_by_option or old_versions != new_versions,
        "target": old.arch != new.arch,
        "environment": old.env != new.env,
    }
    # The variables that chose the compiler are no second difference. Without --old-compiler or
    # --new-compiler, that may be one of any name.
    variables = {name for name, _ in old.env.items() ^ new.env.items()} - {"ROCM_PATH", "HIP_PATH"}
    if differing["compiler"] and len(variables) <= (0 if is_chosen_by_option else 1):
        differing["environment"] = False
    answer.settings = [name for name, differs in differing.items() if differs]
    if not answer.settings:
        reason = "a second build of the old sources shows the effect too, so the build is not repeatable"
        answer.not_tried.append(Note("hunks", reason))
