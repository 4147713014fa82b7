"""Words what changed in the source and in the compile commands."""

from triage.model.comparison import KernelRow
from triage.model.source_change import FileEdit
from triage.text.counting import count, some


def edit_title(edit: FileEdit) -> str:
    """Name an edited file, and say if it is new, gone, moved or a build script."""
    facts = [
        "" if edit.status == "changed" else edit.status,
        f"was {edit.old_path}" if edit.old_path else "",
        "a build script" if edit.is_build_script else "",
    ]
    return edit.path + (f" ({', '.join(filter(None, facts))})" if any(facts) else "")


def edit_commits(edit: FileEdit) -> list[str]:
    """Return a line for each commit that touched a file, the newest first."""
    lines = ["not committed"] if edit.uncommitted else []
    lines += [f"{each.commit[:12]} {each.subject}" for each in edit.commits]
    return lines + ([f"and {count(edit.more_commits, 'older commit')}"] if edit.more_commits else [])


def suspects(row: KernelRow) -> list[str]:
    """Return the notes on a kernel's edited files and on its changed flags, where it has any."""
    return [note for note in (files_note(row), flags_note(row)) if note]


def files_note(row: KernelRow) -> str:
    """Name the edited files that may have changed a kernel. None of them is claimed to be the cause."""
    if not row.edited_files:
        return ""
    lead = "edited and read by its compile" if row.edited_files_are_exact else "edited and read by the build"
    return f"{lead}: {some(row.edited_files, 4)}"


def flags_note(row: KernelRow) -> str:
    """Name the flags that a kernel's compile command gained and lost."""
    parts = [
        f"{verb} {some(flags, 6)}"
        for verb, flags in (("gained", row.added_flags), ("lost", row.removed_flags))
        if flags
    ]
    return f"its compile command {' and '.join(parts)}" if parts else ""
