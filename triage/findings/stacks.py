"""Stacks."""

from triage.findings.form import Block


def read_llvm_dump(block: Block) -> list[str] | None:
    return None
