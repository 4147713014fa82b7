"""Turns the arguments of `view`, `mismatch` and `save` into buffers: EXPR... [TYPE] [SHAPE] [SLICE]."""

from __future__ import annotations

import math
import re
from typing import NamedTuple, Sequence, Union

from triage_printers.buffers.buffer import Buffer, chosen_indices
from triage_printers.commands.session import Session
from triage_printers.commands.table import usage
from triage_printers.contents import items_of, source_of
from triage_printers.display import Source
from triage_printers.errors import CommandError
from triage_printers.families.torch.tensor import tensor_near
from triage_printers.memory import LARGEST_OBJECT, Memory
from triage_printers.number_formats import FORMATS, Format, find_format
from triage_printers.values import Kind, Value

Subscripts = Sequence[Union[int, slice]]

# The space in `a b`, `a[0] *b` and `p (4, 8)`, but not those in `a + 4` or `a * 2`.
GAP = re.compile(r"""(?<=[\w)\]'"])\s+(?=[\w$(\['"]|[*&]+[\w$(]|::)""")
# (unsigned short *), (long), (uintptr_t)
CAST = re.compile(r"(?<![\w>])\((?:[^()]*[*&]|[\w ]*(?:\blong|\bint|\bunsigned|_t))\s*\)$")
# 32, 4x8, 2,4,8, [2, 3]
SHAPE = re.compile(r"[\[(]?(\d{1,30}(?:(?:x|, ?)\d{1,30})*)[\])]?")
# tensor[8:16, 3], 4x8[:2], [1]
SUBSCRIPTED = re.compile(r"(.*)\[([-\d\s:,]+)\]")
# 3, -1, 8:16, ::2
SUBSCRIPT = re.compile(r"(-?\d{1,18})|(-?\d{1,18})?:(-?\d{1,18})?(?::(-?\d{1,18})?)?")
# self.weight, this->bias, $rsi
VARIABLE = re.compile(r"[\w$]+(?:(?:\.|->)\w+)*")
# tiles[-1], this->rows[2][0]
INDEXED = re.compile(rf"(?P<array>{VARIABLE.pattern}(?:\[-?\d+\])*)\[(?P<index>-?\d{{1,18}})\]")
# --reinterpret
REINTERPRET = re.compile(r"(?:^|\s+)--reinterpret(?=\s|$)")
TENSOR_TYPES = ("at::Tensor", "at::TensorBase", "c10::IValue")
MOST_DIMENSIONS = 32


class Request(NamedTuple):
    """What the user said of the numbers. The slice is taken from every expression's."""

    format: Format | None
    shape: tuple[int, ...] | None
    subscripts: Subscripts
    reinterprets: bool


def buffers(session: Session, command: str, argument: str, count: int) -> tuple[list[Buffer], list[str]]:
    """Return the buffers of `count` expressions, and a note on each that is read as another type."""
    expressions, request = _parse(command, argument, count)
    found = [_evaluate(session, expression) for expression in expressions]
    # A bare pointer is compared in the type and the shape of the other operand.
    formats = [source.format for source, _ in found if source.format]
    shapes = [source.shape for source, _ in found if source.shape is not None]
    results, notes = [], []
    for expression, (source, subscripts) in zip(expressions, found):
        format = request.format or source.format or next(iter(formats), None)
        if format is None:
            raise CommandError(f"the type of the numbers in {expression} is not known; {_example(command)}")
        notes += _check_type(expression, source, format, request)
        shape = request.shape or _own_shape(source, format)
        if shape is None and not shapes:
            raise CommandError(f"the shape of {expression} is not known; {_example(command)}")
        shape = shapes[0] if shape is None else shape
        needed = (math.prod(shape) * format.bits + 7) // 8
        if source.size is not None and needed > source.size:
            raise CommandError(f"the shape needs {needed} bytes, and the value has {source.size}")
        if subscripts and request.subscripts:
            raise CommandError("give only one slice")
        results.append(Buffer(source, format, shape, subscripts or request.subscripts))
    return results, notes


def _example(command: str) -> str:
    operands = {"mismatch": "a b bf16 4x8", "save": "p bf16 4x8 p.npy"}.get(command, "p bf16 4x8")
    return f"give TYPE and SHAPE, as in: triage {command} {operands}"


def _parse(command: str, argument: str, count: int) -> tuple[list[str], Request]:
    argument, reinterprets = REINTERPRET.subn("", argument)
    words = _words(argument.strip())
    format, shape = None, None
    subscripts: Subscripts = ()
    subscripted = SUBSCRIPTED.fullmatch(words[-1]) if len(words) > count else None
    follows_type = len(words) > count + 1 and words[-2].isidentifier()
    if subscripted and not (follows_type and SHAPE.fullmatch(words[-1])):
        subscripts = _subscripts(subscripted.group(2))
        words[-1:] = filter(None, [subscripted.group(1)])
    dimensions = SHAPE.fullmatch(words[-1]) if len(words) > count else None
    if dimensions:
        shape = tuple(map(int, re.findall(r"\d+", words.pop())))
        if not 0 < math.prod(shape) <= LARGEST_OBJECT or len(shape) > MOST_DIMENSIONS:
            raise CommandError(
                f"the shape has {math.prod(shape)} numbers in {len(shape)} dimensions; the limits are 1 to "
                f"{LARGEST_OBJECT} numbers, and {MOST_DIMENSIONS} dimensions"
            )
    if len(words) > count and words[-1].isidentifier():
        format = find_format(words[-1])
        if format is None:
            raise CommandError(f"no number format {words[-1]}; use one of {', '.join(FORMATS)}")
        words.pop()
    # A space remains in an expression such as `static_cast<unsigned short *>(p)`.
    expressions = [" ".join(words)] if count == 1 else words
    if len(expressions) != count or not all(expressions) or " --" in f" {argument}":
        raise CommandError(usage(command))
    return expressions, Request(format, shape, subscripts, bool(reinterprets))


def _words(text: str) -> list[str]:
    """Split at the spaces that stand between two operands, outside any brackets."""
    words, start = [], 0
    for gap in GAP.finditer(text):
        word = text[start : gap.start()]
        if sum(map(word.count, "([")) == sum(map(word.count, ")]")) and not CAST.search(word):
            words.append(word)
            start = gap.end()
    return [*words, text[start:]]


def _subscripts(text: str) -> Subscripts:
    subscripts: list[int | slice] = []
    for part in text.replace(" ", "").split(","):
        match = SUBSCRIPT.fullmatch(part)
        if not match:
            raise CommandError(f"[{text}] is not a slice; write one as in Python, such as [8:16, 3]")
        index, *bounds = (None if each is None else int(each) for each in match.groups())
        subscripts.append(slice(*bounds) if index is None else index)
    return subscripts


def _evaluate(session: Session, expression: str) -> tuple[Source, Subscripts]:
    """Return an expression's numbers, and the slice that is written after it."""
    subscripted = SUBSCRIPTED.fullmatch(expression)
    if subscripted:
        base, inside = subscripted.groups()
        # One plain index picks an item, except from a tensor, which has no items to pick.
        if ":" in inside or "," in inside or (VARIABLE.fullmatch(base) and _is_tensor(session, base)):
            return _source(session, base), _subscripts(inside)
    return _source(session, expression), ()


def _is_tensor(session: Session, variable: str) -> bool:
    """Return whether this can be a tensor: by its type, or as a bare address, which C cannot index."""
    type = session.evaluate(variable).type
    return type.name in TENSOR_TYPES or type.kind in (Kind.SIGNED, Kind.UNSIGNED)


def _value(session: Session, expression: str) -> Value:
    """Evaluate an expression. An index into an array or a vector counts as in Python.

    The debugger would read outside the array for -1, and would run a vector's operator[] in the program.
    """
    indexed = INDEXED.fullmatch(expression)
    items = items_of(_value(session, indexed["array"])) if indexed else None
    if not indexed or not items:
        return session.evaluate(expression)
    return items.at(chosen_indices(int(indexed["index"]), items.size)[0])


def _source(session: Session, expression: str) -> Source:
    value = _value(session, expression)
    type = value.type
    # A narrower variable is no address: it holds packed numbers, as a register does.
    is_address = type.kind in (Kind.SIGNED, Kind.UNSIGNED) and (type.size == 8 or expression[0].isdigit())
    is_untyped = is_address or (type.kind is Kind.POINTER and type.target().name == "void")
    if is_untyped:
        display = tensor_near(Memory(value.program), value.integer())
        if display and display.source:
            return display.source()
    return Source(Memory(value.program).reader(value.integer())) if is_address else source_of(value)


def _check_type(expression: str, source: Source, format: Format, request: Request) -> list[str]:
    """Refuse to read a tensor as another type, and return a note if anything else is read so."""
    if source.format == format:
        return []
    if source.dtype and not request.reinterprets:
        raise CommandError(
            f"{expression} is a tensor of {source.dtype}, not {format.name}; leave the type out, "
            f"or add --reinterpret to read its bytes as {format.name}"
        )
    # Bytes and unsigned integers are what C keeps the narrow floats in.
    if not source.dtype and (not source.format or source.format.name.startswith(("u", "i8"))):
        return []
    own = source.dtype or (source.format and source.format.name)
    return [f"note: {expression} holds {own}, and its bytes are read as {format.name}"]


def _own_shape(source: Source, format: Format) -> tuple[int, ...] | None:
    """Return the value's shape. In a format of another width, its last dimension grows or shrinks."""
    if source.shape is not None and source.format:
        if source.format.bits == format.bits:
            return source.shape
        *outer, last = source.shape or (1,)
        if not last * source.format.bits % format.bits:
            return (*outer, last * source.format.bits // format.bits)
    return None if source.size is None else (8 * source.size // format.bits,)
