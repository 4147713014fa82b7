from tests.printers.table import Rows


class TestTorch(Rows):
    name = "torch"
