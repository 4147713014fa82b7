"""Tells whether the word after --show-diff is its optional stage, or an argument of the command."""


def _is_stage(word: str) -> bool:
    """Return whether a word names a stage, such as "llvm" or "llvm-linked"."""
    from triage.kernels.formats import stage_order  # `--help` does without it

    return any(f"{word}-".startswith(f"{stage}-") for stage in ("source", *stage_order()))


def with_stage_marked(arguments: list[str]) -> list[str]:
    """Keep --show-diff from taking a file or a revision that follows it for its stage."""
    following = [*arguments[1:], ""]
    return [
        "--show-diff=" if word == "--show-diff" and not _is_stage(after) else word
        for word, after in zip(arguments, following, strict=False)
    ]
