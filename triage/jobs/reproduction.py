"""Writes the command that repeats a comparison in someone else's clone."""

from collections.abc import Sequence

from triage.model.comparison import Comparison


def with_commit_hashes(comparison: Comparison, options: Sequence[str]) -> list[str]:
    """Return the `compare` command with hashes, since a branch moves and HEAD means nothing elsewhere.

    Return nothing if the user gave hashes, or if a side has uncommitted edits.
    """
    sides = [side for side in (comparison.old, comparison.new) if side and side.label != "WORKTREE"]
    labels, commits = [side.label for side in sides], [side.commit for side in sides if side.commit]
    if len(commits) < 2 or all(map(str.startswith, commits, labels)):
        return []
    return ["triage", "compare", *(commit[:12] for commit in commits), *options]
