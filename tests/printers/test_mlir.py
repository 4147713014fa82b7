import pytest

from tests.printers.debuggers import DEBUGGERS, printed
from tests.printers.table import BareAddresses, Rows


class TestMlir(Rows):
    name = "mlir"


class TestBareMlir(BareAddresses):
    name = "mlir"


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_dense_constants_of_a_current_mlir(program, debugger):
    expected = {
        "splat": "dense<1.5> : tensor<4x8xf16>",
        "list": "dense<[1, -2, 3]> : vector<3xi32>",
        "flags": "dense<[true, false, true]> : tensor<3xi1>",
        "all_set": "dense<true> : tensor<64xi1>",
        "pairs": "dense<...> : tensor<2xcomplex<f32>>",
    }
    assert printed(debugger, expected, program("iree_mlir")) == expected
