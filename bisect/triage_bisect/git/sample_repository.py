"""Makes small repositories of triage's own, for the demo and for the doctor's trial builds."""

from pathlib import Path

from triage_bisect.git.repository import git

# The user's own name, signing key and line endings must not matter here.
SETTINGS = (
    "user.name=triage demo",
    "user.email=demo@example.invalid",
    "commit.gpgSign=false",
    "tag.gpgSign=false",
    "core.autocrlf=false",
)


def commit_sample(folder: Path, subject: str, tag: str | None = None) -> None:
    """Commit all the files in a folder on the branch `main`. The first call makes the repository."""
    options = [word for setting in SETTINGS for word in ("-c", setting)]
    git(folder, "init", "--quiet", "--template=", "--initial-branch=main")
    git(folder, *options, "add", "--force", ".")
    git(folder, *options, "commit", "--quiet", "--message", subject)
    if tag:
        git(folder, *options, "tag", tag)
