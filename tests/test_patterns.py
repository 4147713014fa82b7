"""Debian 12's Python 3.11.2 lets `(?:ab?c)*+` keep a failed round: it matches "aca".

Written as `(?:(?>ab?c))*+`, the round is given back whole.
"""

import gc
import importlib
import pkgutil
import re
from re import _constants, _parser

import triage
from triage.findings.scanner.triggers import all_forms
from triage.text.regex import Uncompiled


def nodes(tree):
    for item in tree:
        if isinstance(item, _parser.SubPattern | tuple | list):
            yield item
            yield from nodes(item)


def is_unsafe(pattern):
    for node in nodes(_parser.parse(pattern.pattern, pattern.flags)):
        if isinstance(node, tuple) and node and node[0] is _constants.POSSESSIVE_REPEAT:
            body = node[1][2]
            if body.getwidth() != (1, 1) and [kind for kind, _ in body] != [_constants.ATOMIC_GROUP]:
                return True
    return False


def test_no_pattern_repeats_a_group_possessively_unless_it_is_atomic():
    assert is_unsafe(re.compile(r"x(y(?:ab?c)*+)")) and not is_unsafe(re.compile(r"(?:(?>ab?c))*+\w++"))
    ours = []
    for module in pkgutil.walk_packages(triage.__path__, "triage."):
        if not module.name.endswith("__main__"):
            values = list(vars(importlib.import_module(module.name)).values())
            ours += [
                value for value in (*values, *gc.get_referents(*values)) if isinstance(value, re.Pattern)
            ]
    ours += [value for value in gc.get_objects() if isinstance(value, Uncompiled)]
    assert {form.pattern.pattern for form in all_forms()} <= {pattern.pattern for pattern in ours}
    assert sorted({pattern.pattern for pattern in ours if is_unsafe(pattern)}) == []
