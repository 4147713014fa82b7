"""Tensor descriptors: their lengths, and the transforms that lead to them."""

from __future__ import annotations

from triage_printers.display import Display, listed
from triage_printers.errors import UnknownLayout
from triage_printers.families.ck.containers import (
    ARRAY,
    SEQUENCE,
    TUPLE,
    Item,
    is_a,
    item_text,
    items,
    items_text,
    type_name,
)
from triage_printers.registry import printer
from triage_printers.type_names import template_arguments, template_name
from triage_printers.values import Value

# Which template argument lists the dimensions that the user sees.
VISIBLE_DIMENSIONS = {
    "ck::TensorDescriptor": 3,
    "ck::TensorAdaptor": 4,
    "ck_tile::tensor_descriptor": 3,
    "ck_tile::tensor_adaptor": 4,
}
UPPER_DIMENSIONS = 2
# A transform's other members are only there to make index arithmetic fast.
PARAMETERS = {
    "low_lengths_": "from",
    "coefficients_": "strides",
    "left_pad_length_": "left",
    "right_pad_length_": "right",
    "slice_begin_": "begin",
    "slice_end_": "end",
    "low_idx_": "index",
    "modulus_": "modulus",
    "offset_length_": "offset",
    "vector_size_": "vector",
}


@printer("|".join(VISIBLE_DIMENSIONS))
def descriptor(value: Value) -> Display:
    """Show a tensor descriptor's or adaptor's lengths and transforms."""
    arguments = template_arguments(value.type.name)
    visible = VISIBLE_DIMENSIONS[template_name(value.type.name)]
    transforms = items(value["transforms_"])
    if len(arguments) <= visible or not is_a(SEQUENCE, arguments[visible]):
        raise UnknownLayout("its template arguments are not the ones we know")
    lengths: dict[Item, str] = {}
    for transform, dimensions in zip(transforms, items(arguments[UPPER_DIMENSIONS])):
        lengths.update(zip(items(dimensions), _upper_lengths(transform)))
    if not all(dimension in lengths for dimension in items(arguments[visible])):
        raise UnknownLayout("no transform gives the length of one of its dimensions")
    space = value.get("element_space_size_")
    return Display(
        f"lengths=({listed(lengths[dimension] for dimension in items(arguments[visible]))})"
        + (f" space={item_text(space)}" if space else "")
        + f" transforms=[{listed(map(_transform_text, transforms))}]"
    )


def _upper_lengths(transform: Item) -> list[str]:
    lengths = None if isinstance(transform, str) else transform.get("up_lengths_")
    return [item_text(length) for length in items(lengths)] if lengths else []


def _transform_text(transform: Item) -> str:
    parts = _upper_lengths(transform)
    for member, label in PARAMETERS.items():
        found = None if isinstance(transform, str) else transform.get(member)
        if found:
            is_list = any(is_a(kind, found) for kind in (TUPLE, SEQUENCE, ARRAY))
            parts.append(f"{label}={items_text(found) if is_list else item_text(found)}")
    return f"{template_name(type_name(transform)).rpartition('::')[2]}({', '.join(parts)})"
