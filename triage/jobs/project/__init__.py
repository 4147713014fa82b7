"""The user's project: its repository, its triage.toml and the options that override it."""
