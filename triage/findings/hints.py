"""Next steps for well-known ROCm failures."""

from triage.model.finding import Finding

_HINTS: list[tuple[tuple[str, ...], str]] = []


def hint_for(finding: Finding) -> str | None:
    return next((hint for signs, hint in _HINTS if any(sign in finding.message for sign in signs)), None)
