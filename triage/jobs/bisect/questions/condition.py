"""The language of --when. Python's parser reads it, and the few constructs below are all that it may hold."""

import ast
import operator
import warnings
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

from triage.model.errors import TriageError
from triage.model.kernel import COUNTS, Resources

LONGEST = 500
OLD = "old"
COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
ARITHMETIC: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: a / b if b else a * float("inf"),
}

# By name: "vgpr", or "old.vgpr". None is unknown, and so is all that depends on it.
Values = dict[str, int | None]
Number = Callable[[Values], float | None]
Truth = Callable[[Values], bool | None]


class Condition:
    """A parsed expression over the resources of a kernel, such as `occupancy < old`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._names: dict[str, None] = {}  # in order of appearance
        if len(text) > LONGEST:
            raise TriageError(f"--when is longer than {LONGEST} characters")
        try:
            with warnings.catch_warnings(action="ignore"):
                words = text.replace("&&", " and ").replace("||", " or ").split()
                self._holds = self._truth(ast.parse(" ".join(words), mode="eval").body)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise self._refusal("it is not an expression") from error

    @property
    def uses_old(self) -> bool:
        """Whether the expression refers to the kernel as it was at GOOD."""
        return any(name.startswith(f"{OLD}.") for name in self._names)

    def values(self, new: Resources, old: Resources | None) -> Values:
        """Return the numbers that the expression names. A kernel that GOOD lacks has no old ones."""
        sides = {name: old if name.startswith(f"{OLD}.") else new for name in self._names}
        return {name: getattr(side, name.removeprefix(f"{OLD}.")) for name, side in sides.items() if side}

    def holds(self, values: Values) -> bool | None:
        """Evaluate the expression. Return None if it depends on an unknown number."""
        return self._holds(values)

    def _truth(self, node: ast.expr) -> Truth:
        match node:
            case ast.BoolOp(op, operands):
                parts = [self._truth(operand) for operand in operands]
                return lambda values: _combined((part(values) for part in parts), isinstance(op, ast.Or))
            case ast.UnaryOp(ast.Not(), operand):
                inner = self._truth(operand)
                return lambda values: None if (truth := inner(values)) is None else not truth
            case ast.Compare(_, ops, _) if all(type(op) in COMPARISONS for op in ops):
                return self._comparison(node)
        raise self._refusal(f"`{ast.unparse(node)}` is no comparison")

    def _comparison(self, node: ast.Compare) -> Truth:
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        fields = sorted(names - {OLD})
        numbers = [self._number(operand, fields) for operand in (node.left, *node.comparators)]
        tests = [COMPARISONS[type(op)] for op in node.ops]

        def holds(values: Values) -> bool | None:
            if OLD in names and not any(name.startswith(f"{OLD}.") for name in values):
                return False
            links = zip(tests, pairwise(number(values) for number in numbers), strict=True)
            return _combined((None if None in pair else test(*pair) for test, pair in links), False)

        return holds

    def _number(self, node: ast.expr, fields: list[str]) -> Number:
        """`fields` are those of the same comparison, which tell what a bare `old` means."""
        match node:
            case ast.Constant(int() | float() as constant) if abs(constant) < 2**63:
                return lambda _: float(constant)
            case ast.Name("old") if len(fields) != 1:
                raise self._refusal("`old` is unclear here; write old.vgpr or the like")
            case ast.Name("old"):
                return self._field(fields[0], f"{OLD}.")
            case ast.Attribute(ast.Name("old"), field):
                return self._field(field, f"{OLD}.")
            case ast.Name(field):
                return self._field(field)
            case ast.UnaryOp(ast.USub(), operand):
                return self._number(ast.BinOp(ast.Constant(0), ast.Sub(), operand), fields)
            case ast.BinOp(left, op, right) if type(op) in ARITHMETIC:
                first, second = self._number(left, fields), self._number(right, fields)
                return lambda values: _applied(ARITHMETIC[type(op)], first(values), second(values))
        raise self._refusal(f"`{ast.unparse(node)}` is no number")

    def _field(self, field: str, prefix: str = "") -> Number:
        if field not in COUNTS:
            raise self._refusal(f"`{field}` is none of {', '.join(COUNTS)}")
        self._names[prefix + field] = None
        return lambda values: values.get(prefix + field)

    def _refusal(self, reason: str) -> TriageError:
        return TriageError(f"--when '{self.text}': {reason}. Write it like 'vgpr > 64 or occupancy < old'")


def _combined(truths: Iterable[bool | None], decisive: bool) -> bool | None:
    """Combine truths that may be unknown: as `or` if `decisive` is True, and as `and` if it is False."""
    seen = set(truths)
    return decisive if decisive in seen else None if None in seen else not decisive


def _applied(operation: Callable[[float, float], float], a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else operation(a, b)
