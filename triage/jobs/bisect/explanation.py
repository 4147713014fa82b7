"""`bisect --why`: goes on from the culprit to the hunk, the line and the pass."""

from collections.abc import Sequence

from msgspec import structs

from triage.compare.condition import Condition
from triage.jobs.bisect.request import Request
from triage.jobs.project.project import Project
from triage.jobs.why import run as why
from triage.model.comparison import Comparison
from triage.model.explanation import Explanation


def explain_culprit(
    against_parent: Comparison, project: Project, request: Request, patches: Sequence[bytes]
) -> Explanation:
    """Explain the culprit's effect by the bisection's own question, as far as `why` can ask that."""
    commits = [side.commit for side in (against_parent.old, against_parent.new) if side and side.commit]
    sources = (structs.replace(project.source(commit), patches=tuple(patches)) for commit in commits)
    specs = [project.spec(source.commit[:12], source) for source in sources]
    asked = why.Request(
        selection=request.report.selection,
        when=Condition(request.when_for_why) if request.when_for_why else None,
        test=None if request.fix else request.test,
        test_timeout=request.test_timeout,
    )
    return why.explain(project, specs, asked)
