"""Takes secrets out of all that triage writes for others to read. docs/reference/secrets.md has the rules."""

REDACTED = "[redacted]"
