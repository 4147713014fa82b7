from tests.printers.table import BareAddresses, Rows


class TestTorch(Rows):
    name = "torch"


class TestBareTorch(BareAddresses):
    name = "torch"
