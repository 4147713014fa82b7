import pytest

from tests.printers.table import Rows


@pytest.mark.heavy
class TestXla(Rows):
    name = "xla"
    fewest_markers = 5
