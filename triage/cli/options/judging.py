"""The options of `compare` and `diff` that say how changed kernels are judged and ranked."""

from pathlib import Path

import click
from msgspec import Struct

from triage.cli.options.general import diffs_option, option_group, profile_option
from triage.cli.output import Output
from triage.compare.condition import Condition
from triage.compare.selection import Selection
from triage.compare.snapshots import Options
from triage.compare.timing import Profiles
from triage.profiles.reading import read_profile


class Judging(Struct, frozen=True):
    """These options as the user gave them."""

    diffs: int | None = None
    fail_when: str | None = None
    profile: Path | None = None
    old_profile: Path | None = None
    new_profile: Path | None = None

    def options(self, selection: Selection, output: Output) -> Options:
        """Return the options of the comparison. It reads the profiles, so that a bad one costs no build."""
        paths = self.profile, self.old_profile, self.new_profile
        return Options(
            selection,
            output.show_all,
            diffs=self.diffs,
            gates_on_effect="regression" in output.fail_on,
            fail_when=None if self.fail_when is None else Condition(self.fail_when, "--fail-when"),
            profiles=Profiles(*(read_profile(path) if path else None for path in paths)),
        )


judging_options = option_group(
    "judging",
    Judging,
    click.option(
        "--fail-when",
        metavar="EXPR",
        help="Exit with 1 if this holds for a kernel that differs: 'vgpr > old', 'worse(cas-loop)'.",
    ),
    diffs_option,
    profile_option(
        "--profile", "Rank kernels by the times in this file of rocprofv3, rocprof, PyTorch or nsys."
    ),
    profile_option("--old-profile", "Show the old side's times from this profile."),
    profile_option("--new-profile", "Show the new side's times from this profile."),
)
