from tests.printers.table import Rows


class TestMlir(Rows):
    name = "mlir"
