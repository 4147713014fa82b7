"""Lets a finding that was saved without its secrets be compared as the original would be.

Its fingerprint was taken before the redaction, so that still says which problem it is.
"""

from triage.model.finding import Finding
from triage.redaction import REDACTED


def original_digest(finding: Finding) -> str | None:
    """Return the part of the fingerprint that all findings with this wording, source line and stack share."""
    return finding.fingerprint.partition(":")[0] or None


def distinguished(wording: str, finding: Finding) -> str:
    """Tag each redacted secret in a finding's wording, so that findings with other secrets differ."""
    return wording.replace(REDACTED, f"[x{original_digest(finding)}]")
