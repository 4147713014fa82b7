"""Tells quickly whether two of the thousands of versions of a kernel in a pass log are the same code."""

from collections.abc import Hashable

from triage.kernels.canonical.graph import GraphStage
from triage.model.kernel import Stage


class CodeMatcher:
    """Compares versions of one kernel.

    A fingerprint covers every callee, and before inlining there can be hundreds. But a callee that differs
    after one pass nearly always differs after the next too, so that one is looked at first.
    """

    def __init__(self) -> None:
        # The way to the last difference: which reference to follow in the kernel, in that callee, and so on.
        self._path: tuple[int, ...] = ()

    def key(self, code: Stage) -> Hashable:
        """Return a cheap key that is equal for equal code, until `same` is next called."""
        if not isinstance(code, GraphStage):
            return code.fingerprint()
        definitions = [code.graph[code.root]]
        for position in self._path:
            if position >= len(definitions[-1].references):
                break
            definitions.append(code.graph[definitions[-1].references[position]])
        return tuple((each.text, each.attributes) for each in definitions)

    def same(self, old: Stage, new: Stage) -> bool:
        """Return whether two versions have one fingerprint."""
        if self.key(old) != self.key(new):
            return False
        if isinstance(old, GraphStage) and isinstance(new, GraphStage):
            path = _path_to_difference(old, new)
            if path is not None:
                self._path = path
                return False
        return old.fingerprint() == new.fingerprint()


def _path_to_difference(old: GraphStage, new: GraphStage) -> tuple[int, ...] | None:
    """Return the shortest way from the kernel to a definition whose text differs, if there is one."""
    waiting: list[tuple[Hashable, Hashable, tuple[int, ...]]] = [(old.root, new.root, ())]
    seen = {old.root}
    for old_key, new_key, path in waiting:
        before, after = old.graph[old_key], new.graph[new_key]
        if (before.text, before.attributes) != (after.text, after.attributes):
            return path
        for position, keys in enumerate(zip(before.references, after.references, strict=False)):
            if keys[0] not in seen:
                seen.add(keys[0])
                waiting.append((*keys, (*path, position)))
    return None
