"""Numbers, sequences, tuples, arrays and buffers. Much of their content is only in their types' names."""

from __future__ import annotations

import re
from typing import Union

from triage_printers.display import Display, elements, listed
from triage_printers.errors import UnknownLayout
from triage_printers.registry import printer
from triage_printers.rendering import element_text, text_of
from triage_printers.type_names import integer_argument, template_arguments, template_name
from triage_printers.values import Kind, Value

NUMBER = re.compile(r"ck::integral_constant|ck_tile::(?:integral_)?constant")
SEQUENCE = re.compile(r"ck::Sequence|ck_tile::sequence")
TUPLE = re.compile(r"ck::Tuple|ck_tile::tuple")
ARRAY = re.compile(r"ck::(?:Array|StaticallyIndexedArray_v2)|ck_tile::(?:array|static_array|thread_buffer)")
# The base class that holds one element of a tuple.
TUPLE_SLOT = re.compile(r"ck::detail::TupleElementKeyData|ck_tile::impl::tuple_object")
LISTED_ITEMS = 64

# An empty element takes no room in a ck_tile tuple; all that is left of it is the name of its type.
Item = Union[Value, str]


def type_name(item: Item) -> str:
    """Return the name of an item's type."""
    return item if isinstance(item, str) else item.type.name


def is_a(pattern: re.Pattern[str], item: Item) -> bool:
    """Return whether the item's type, without template arguments, matches the pattern."""
    return bool(pattern.fullmatch(template_name(type_name(item))))


def items(container: Item) -> list[Item]:
    """Return the items of a sequence, a tuple or an array."""
    if isinstance(container, str) or is_a(SEQUENCE, container):
        return list(template_arguments(type_name(container)))
    if is_a(ARRAY, container):
        children = array(container).children
        return [children.at(index) for index in range(min(children.size, 1000))] if children else []
    found = _slots(container)
    if is_a(TUPLE, container) and len(found) != len(template_arguments(container.type.name)):
        raise UnknownLayout("its base classes do not hold its elements")
    return found


def _slots(value: Value) -> list[Item]:
    if is_a(TUPLE_SLOT, value):
        return [value.get("mData", "element") or template_arguments(value.type.name)[1]]
    return [slot for base in value.type.fields() if base.is_base for slot in _slots(value.field(base))]


def item_text(item: Item) -> str:
    """Return an item's text, in which compile-time numbers read like any others."""
    name = type_name(item)
    if is_a(NUMBER, item):
        name = template_arguments(name)[-1]
    elif is_a(SEQUENCE, item):
        return (
            f"{template_name(name).rpartition('::')[2]}<{listed(map(item_text, items(item)), LISTED_ITEMS)}>"
        )
    elif is_a(TUPLE, item):
        return items_text(item)
    elif not isinstance(item, str):
        return element_text(item)
    number = integer_argument(name)
    return name if number is None else str(number)


def items_text(container: Item) -> str:
    """Return a container's items in parentheses."""
    return f"({listed(map(item_text, items(container)), LISTED_ITEMS)})"


@printer(f"{NUMBER.pattern}|{SEQUENCE.pattern}")
def constant(value: Value) -> Display:
    """Show a compile-time number or sequence."""
    return Display(item_text(value))


@printer(rf"{TUPLE.pattern}|ck::StaticBuffer(?:TupleOfVector)?")
def tuple_(value: Value) -> Display:
    """Show a tuple or a static buffer as its items."""
    return Display(items_text(value))


@printer(ARRAY.pattern, children=True)
def array(value: Value) -> Display:
    """Show an array as a container."""
    if template_arguments(value.type.name)[-1] == "0":
        return Display("size=0")
    data = value.member("mData", "data", "data_", "elems")
    if data.type.kind is not Kind.ARRAY:
        raise UnknownLayout("its data is not an array")
    children = elements(data)
    return Display(f"size={children.size}", children)


@printer("ck::vector_type")
def vector(value: Value) -> Display:
    """Show a vector_type's elements.

    Its union has a view for each width, and the one named d1xN_ has them singly.
    """
    data = value["data_"]
    singles = data.get(f"d1x{template_arguments(value.type.name)[1]}_")
    return Display(items_text(singles) if singles else text_of(data))
