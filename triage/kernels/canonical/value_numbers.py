"""Numbers a function's values in order of appearance, so that their names do not count."""


class ValueNumbers:
    """The numbers of one function's values.

    Sibling regions may reuse a name, and a value may be used above its definition.
    """

    def __init__(self, prefix: str, first: int = 0) -> None:
        self._prefix = prefix
        self._next = first
        self._visible: dict[str, str] = {}
        self._awaited: dict[str, str] = {}  # used, and not defined yet
        self._defined: list[tuple[int, str, str | None]] = []  # depth, name, and what the name hides

    def _fresh(self) -> str:
        self._next += 1
        return f"{self._prefix}{self._next - 1}"

    def known(self, name: str) -> bool:
        """Return whether a name is in scope, or has been used and awaits its definition."""
        return name in self._visible or name in self._awaited

    def use(self, name: str) -> str:
        """Return the canonical name for a use of a value."""
        number = self._visible.get(name) or self._awaited.get(name)
        if number is None:
            number = self._awaited[name] = self._fresh()
        return number

    def define(self, name: str, depth: int = 0) -> str:
        """Return the canonical name for a value that is defined at this depth of nesting."""
        self._defined.append((depth, name, self._visible.get(name)))
        self._visible[name] = self._awaited.pop(name, "") or self._fresh()
        return self._visible[name]

    def leave(self, depth: int) -> None:
        """Forget the names that were defined deeper than this."""
        while self._defined and self._defined[-1][0] > depth:
            _, name, hidden = self._defined.pop()
            if hidden is None:
                del self._visible[name]
            else:
                self._visible[name] = hidden
