"""Compares GPU code in the formats that triage cannot read. All it can tell is whether bytes are equal."""

from collections.abc import Hashable, Iterator, Sequence

from triage.compare.pairing.groups import grouped
from triage.compare.selection import Selection
from triage.model.document import Gap
from triage.model.errors import Unreadable
from triage.model.kernel import UnreadCode


def _is_selected(code: UnreadCode, selection: Selection) -> bool:
    if not selection.keeps_target(code.target):
        return False
    if selection.kernel is None or code.names is None:
        return True
    return any(map(selection.keeps_name, code.names()))


def _unmatched(old: Sequence[UnreadCode], new: Sequence[UnreadCode]) -> Iterator[UnreadCode]:
    """Yield the code whose bytes the other side lacks. Files that both sides have are compared by name."""
    shared = {code.origin for code in old} & {code.origin for code in new}

    def key(code: UnreadCode) -> Hashable:
        return code.origin if code.origin in shared else None, code.target, code.digest()

    for olds, news in grouped(old, map(key, old), new, map(key, new)).values():
        yield from () if olds and news else olds + news


def unread_gaps(old: Sequence[UnreadCode], new: Sequence[UnreadCode], selection: Selection) -> list[Gap]:
    """Return a gap for each selected file that differs between the sides, or that one side lacks."""
    try:
        differing = [code for code in _unmatched(old, new) if _is_selected(code, selection)]
    except Unreadable as error:
        return [Gap(f"GPU code that triage does not read is damaged: {error}", "kernels")]
    return [
        Gap(
            f"{code.label}: its bytes differ, and triage does not read {code.format}; {code.advice}", "change"
        )
        for code in differing
    ]
