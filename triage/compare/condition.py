"""The language of --when and --fail-when.

Python's parser reads it, and the few constructs below are all that it may hold.
"""

import ast
import operator
import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

from triage.model.comparison import KernelRow
from triage.model.effect import EFFECTS, SIGNAL_KINDS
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

# By name: "vgpr", "old.vgpr", "effect" or "worse('f64')". None is unknown, and so is all that depends on it.
Values = dict[str, Any]
Number = Callable[[Values], float | None]
Truth = Callable[[Values], bool | None]


class Condition:
    """A parsed expression about a kernel, such as `occupancy < old` or `worse(cas-loop)`."""

    def __init__(self, text: str, option: str = "--when") -> None:
        self.text = text
        self._option = option
        self._signals: dict[str, tuple[str, str]] = {}  # the direction and the kind that each name asks about
        self._uses_effect = False
        self._names: dict[str, None] = {}  # in order of appearance
        if len(text) > LONGEST:
            raise TriageError(f"{option} is longer than {LONGEST} characters")
        try:
            with warnings.catch_warnings(action="ignore"):
                words = text.replace("&&", " and ").replace("||", " or ").split()
                self._holds = self._truth(ast.parse(" ".join(words), mode="eval").body)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise self._refusal("it is not an expression") from error

    @property
    def uses_old(self) -> bool:
        """Whether the expression compares the kernel with its old version."""
        return self.uses_signals or any(name.startswith(f"{OLD}.") for name in self._names)

    @property
    def uses_signals(self) -> bool:
        """Whether the expression asks about the effect or a signal, for which the code must be judged."""
        return self._uses_effect or bool(self._signals)

    def values(self, new: Resources, old: Resources | None) -> Values:
        """Return the numbers that the expression names. A kernel that the old side lacks has no old ones."""
        sides = {name: old if name.startswith(f"{OLD}.") else new for name in self._names}
        return {name: getattr(side, name.removeprefix(f"{OLD}.")) for name, side in sides.items() if side}

    def values_of(self, row: KernelRow) -> Values:
        """Return all that the expression names of a kernel that the new side has."""
        values = self.values(row.new or Resources(), row.old)
        is_known = row.code_was_judged or row.status != "changed"
        if self._uses_effect:
            values["effect"] = (row.effect or "neutral") if is_known else None
        present = {(signal.effect, signal.kind) for signal in row.signals}
        for name, signal in self._signals.items():
            values[name] = True if signal in present else False if is_known else None
        return values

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
            case ast.Name("regressed"):
                return self._effect_in(["worse", "mixed"])
            case ast.Compare(ast.Name("effect"), [ast.Eq() | ast.NotEq() as op], [operand]):
                effect = self._word(operand, EFFECTS)
                return self._effect_in(
                    [each for each in EFFECTS if (each == effect) == isinstance(op, ast.Eq)]
                )
            case ast.Call(ast.Name("worse" | "better" as direction), [operand], []):
                kind = self._word(operand, SIGNAL_KINDS)
                self._signals[name := f"{direction}('{kind}')"] = direction, kind
                return lambda values: values.get(name)
            case ast.Compare(_, ops, _) if all(type(op) in COMPARISONS for op in ops):
                return self._comparison(node)
        raise self._refusal(f"`{ast.unparse(node)}` is no comparison")

    def _effect_in(self, effects: Sequence[str]) -> Truth:
        self._uses_effect = True
        return lambda values: None if values["effect"] is None else values["effect"] in effects

    def _word(self, node: ast.expr, choices: Sequence[str]) -> str:
        """Read one of some words. It needs no quotes, although Python takes cas-loop for a subtraction."""
        word = ast.unparse(node).strip("'").replace(" ", "").replace("_", "-")
        if word not in choices:
            raise self._refusal(f"`{word}` is none of {', '.join(choices)}")
        return word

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
        return TriageError(
            f"{self._option} '{self.text}': {reason}. Write it like 'vgpr > 64 or occupancy < old'"
        )


def _combined(truths: Iterable[bool | None], decisive: bool) -> bool | None:
    """Combine truths that may be unknown: as `or` if `decisive` is True, and as `and` if it is False."""
    seen = set(truths)
    return decisive if decisive in seen else None if None in seen else not decisive


def _applied(operation: Callable[[float, float], float], a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else operation(a, b)
