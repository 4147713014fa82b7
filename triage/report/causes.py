"""Findings grouped for display: each likely cause with the findings that follow from it."""

from collections.abc import Iterable
from typing import NamedTuple

from triage.model.finding import Finding


class Problem(NamedTuple):
    """A finding, with the findings that follow from it."""

    finding: Finding
    consequences: list[Finding]  # when there are any, `finding` is their likely cause


def problems(findings: Iterable[Finding]) -> list[Problem]:
    """Fold each finding under its cause, in the given order.

    A finding whose cause is not among them, because it is ignored or in the baseline, stands alone.
    """
    everything = [Problem(finding, []) for finding in findings]
    causes = {each.finding.fingerprint: each for each in everything if each.finding.likely_cause}
    shown = []
    for each in everything:
        if each.finding.caused_by in causes and not each.finding.likely_cause:
            causes[each.finding.caused_by].consequences.append(each.finding)
        else:
            shown.append(each)
    return shown
