"""A small Python compiler and its tests, for --hook and for the rule that the checkout's code must run."""

import os
import sys
from pathlib import Path

from tests.support.repository import ir_kernel

# As with an activated virtual environment.
ACTIVATED = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
PYTEST = "python -m pytest -q -p no:cacheprovider"
# Loading every installed plugin takes longer than these tests do.
QUICK_PYTEST = ACTIVATED | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def lowering(offset=0, function="lower"):
    """A module whose function returns a kernel `k` that stores its argument plus `offset`."""
    template = ir_kernel("k", "VALUE")
    return f"def {function}(value):\n    return {template!r}.replace('VALUE', str(value + {offset}))\n"


def by_scope(document):
    return {row["scope"]: row["status"] for row in document["kernels"]}
