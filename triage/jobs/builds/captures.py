"""Adds what recipes and hooks tell about a build to its snapshot: test ids, and gaps."""

import posixpath
from collections.abc import Iterable, Iterator
from functools import partial

from msgspec.structs import replace

from triage.containers.member import Member
from triage.kernels.formats import all_formats
from triage.model.document import Gap
from triage.model.kernel import Kernel, Snapshot, Unreached
from triage.text.counting import count, some
from triage_bisect.api.builds import Manifest

MOST_NAMES = 3


def add_scopes(snapshot: Snapshot, manifest: Manifest) -> None:
    """Give each captured kernel its test id, so that it pairs only with those of the same test."""

    def scoped(kernels: list[Kernel]) -> list[Kernel]:
        return [replace(kernel, scope=_test_of(kernel.origin, manifest) or None) for kernel in kernels]

    def scoped_units(module: Unreached) -> list[Kernel]:
        return scoped(module.units())

    if manifest.scopes:
        snapshot.kernels, snapshot.outside = scoped(snapshot.kernels), scoped(snapshot.outside)
        snapshot.unreached = [replace(m, units=partial(scoped_units, m)) for m in snapshot.unreached]


def gaps(snapshot: Snapshot, manifest: Manifest, artifacts: Iterable[Member | Gap]) -> list[Gap]:
    """Return the gaps of a build that succeeded: its blind spots, failed tests and empty captures."""
    if manifest.failure:
        return []
    return [
        *(Gap(message, "kernels") for message in manifest.blind_spots),
        *_unfinished_tests(manifest),
        *_unread_captures(snapshot, manifest, artifacts),
        *_idle_recipes(snapshot, manifest),
    ]


def _test_of(origin: str, manifest: Manifest) -> str | None:
    return manifest.scopes.get(posixpath.dirname(origin.partition("!")[0]))


def _unfinished_tests(manifest: Manifest) -> Iterator[Gap]:
    if tests := manifest.failed_tests:
        yield Gap(f"{count(len(tests), 'test')} failed, so kernels may be missing: {_some(tests)}", "kernels")
    # The kernels of a test that only one side skips show as added or removed.
    if tests := manifest.skipped_tests:
        yield Gap(f"{count(len(tests), 'test')} skipped: {_some(tests)}", "detail")


def _unread_captures(
    snapshot: Snapshot, manifest: Manifest, artifacts: Iterable[Member | Gap]
) -> Iterator[Gap]:
    if not manifest.scopes:
        return
    read = {unit.origin.partition("!")[0] for unit in (*snapshot.kernels, *snapshot.outside)}
    tests = {
        test or "outside any test"
        for member in artifacts
        if isinstance(member, Member) and (test := _test_of(member.origin, manifest)) is not None
        if member.origin not in read and not any(format.recognises(member) for format in all_formats())
    }
    if tests:
        yield Gap(
            f"the hook returned text that is no IR that triage reads: {_some(sorted(tests))}", "kernels"
        )


def _idle_recipes(snapshot: Snapshot, manifest: Manifest) -> Iterator[Gap]:
    """A lone recipe may rightly dump nothing, where the build's own output holds the kernels."""
    if manifest.blind_spots or manifest.scopes or (snapshot.kernels and len(manifest.recipes) < 2):
        return
    for name in manifest.recipes:
        if not any(artifact.startswith(f"out/{name}/") for artifact in manifest.artifacts):
            message = f"recipe {name} got no kernels: the build compiled nothing with that compiler"
            yield Gap(message, "detail" if snapshot.kernels else "kernels")


def _some(names: list[str]) -> str:
    return some([name[:200] for name in names], MOST_NAMES)
