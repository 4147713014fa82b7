"""Words a bisection: its commits, its steps and its result."""

from triage.model.bisection import Bisection, Change, Step, Submodule
from triage.text.counting import count


def commit(full: str, subject: str | None = None) -> str:
    """Return a commit's short hash and its subject."""
    return f"{full[:12]} {subject or ''}".rstrip()


def commit_with_path(entry: Step | Change) -> str:
    """Return a commit's short hash and subject, after the path of its submodule if it is in one."""
    return (f"{entry.path}: " if entry.path else "") + commit(entry.commit, entry.subject)


def step_verdict(step: Step, fix: bool) -> str:
    """Return the word for a bisection step's result. In a search for a fix it is "broken" or "fixed"."""
    return {"good": "broken", "bad": "fixed"}.get(step.verdict, step.verdict) if fix else step.verdict


def step_style(step: Step, fix: bool) -> str:
    """Return how to colour a step: "good", "bad" or "skip".

    In a search for a fix, "bad" commits are the fixed ones.
    """
    return {"good": "bad", "bad": "good"}.get(step.verdict, step.verdict) if fix else step.verdict


def step_note(step: Step) -> str:
    """Say why a bisection step got its verdict, and whether it came from the cache."""
    runs = ", ".join(
        f"{times} {outcome}" for outcome, times in step.runs.items() if sum(step.runs.values()) > 1
    )
    return "; ".join(filter(None, [step.reason, runs and f"runs: {runs}", "cached" if step.cached else ""]))


def other_candidates(change: Change) -> list[str]:
    """Return the short hashes of the skipped commits that could have made the change instead."""
    return [commit(other) for other in change.candidates if other != change.commit]


def changes_of(parent: Bisection | Change) -> list[Change]:
    """List the commits that `--each` found, each followed by those inside the submodules that it moved."""
    changes = parent.changes if isinstance(parent, Bisection) else parent.inside
    return [each for change in changes for each in (change, *changes_of(change))]


def submodule_result(submodule: Submodule) -> str:
    """Say which commit inside a submodule is the culprit."""
    if submodule.culprit:
        deeper = f". {submodule_result(submodule.submodule)}" if submodule.submodule else ""
        return f"Inside {submodule.path}: {commit(submodule.culprit, submodule.subject)}{deeper}"
    candidates = ", ".join(map(commit, submodule.candidates))
    return f"Inside {submodule.path}: " + (f"one of {candidates}" if candidates else "not found")


def verdict(bisection: Bisection) -> str:
    """Return the one line that sums up a bisection."""
    if bisection.changes:
        kernels = {kernel for change in bisection.changes for kernel in change.kernels}
        return f"{count(len(bisection.changes), 'commit')} changed {count(len(kernels), 'kernel')}"
    if bisection.culprit:
        several = f" (the largest of {len(bisection.slowdowns)} steps)" * (len(bisection.slowdowns) > 1)
        title = "Fixed by" if bisection.fix else "Culprit"
        return f"{title}{several}: {commit(bisection.culprit, bisection.subject)}"
    if bisection.doubt == "noise":
        return f"Not confirmed: fresh runs blame none of the {count(len(bisection.candidates), 'candidate')}"
    if bisection.candidates:
        return (
            f"The {'fix' if bisection.fix else 'culprit'} is one of "
            f"{count(len(bisection.candidates), 'commit')}; skipped commits hide which"
        )
    return "Could not search" if bisection.gaps or not bisection.complete else "No culprit was found"
