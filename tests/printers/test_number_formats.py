import math
import struct

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage_printers.number_formats import FORMATS, find_format

REFERENCE = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "e8m0": ml_dtypes.float8_e8m0fnu,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
    "i4": ml_dtypes.int4,
}


@pytest.mark.parametrize("name", REFERENCE)
def test_every_bit_pattern_prints_as_ml_dtypes_reads_it(name):
    format = FORMATS[name]
    patterns = np.arange(1 << format.bits, dtype=np.uint16 if format.bits == 16 else np.uint8)
    with np.errstate(invalid="ignore"):
        expected = patterns.view(REFERENCE[name]).astype(np.float64).tolist()
    printed = [format.exact(format.decode(pattern)) for pattern in patterns.tolist()]
    assert [repr(float(text)) for text in printed] == list(map(repr, expected))


@pytest.mark.parametrize("name", REFERENCE)
def test_ml_dtypes_names_are_understood(name):
    assert find_format(np.dtype(REFERENCE[name]).name) is FORMATS[name]


@pytest.mark.parametrize("name", ["f16", "bf16"])
def test_brief_texts_tell_numbers_apart(name):
    format = FORMATS[name]
    finite = [number for number in map(format.decode, range(1 << 16)) if math.isfinite(number)]
    assert len(set(map(format.brief, finite))) == len(finite)


@pytest.mark.parametrize(("name", "code"), [("f32", "<f"), ("f64", "<d")])
@given(data=st.data())
def test_wide_floats_give_their_bits_back(name, code, data):
    format = FORMATS[name]
    stored = struct.pack(code, data.draw(st.floats(width=format.bits, allow_nan=False)))
    assert struct.pack(code, float(format.exact(format.unpack(stored, 1)[0]))) == stored


@given(st.lists(st.integers(0, 63), min_size=1, max_size=40))
def test_fp6_is_packed_without_gaps(patterns):
    packed = sum(pattern << 6 * index for index, pattern in enumerate(patterns)).to_bytes(30, "little")
    assert FORMATS["e3m2"].unpack(packed, len(patterns)) == list(map(FORMATS["e3m2"].decode, patterns))


@pytest.mark.parametrize("ambiguous", ["fp8", "f8", "bf8", "fp6", ""])
def test_a_name_that_could_be_two_formats_is_none(ambiguous):
    assert find_format(ambiguous) is None
