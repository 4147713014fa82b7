"""The reading, statistics, comparison and saving of buffers, checked against NumPy."""

import ml_dtypes
import numpy as np
import pytest

from tests.printers.test_number_formats import REFERENCE
from triage_printers.buffers import buffer as buffer_module
from triage_printers.buffers.buffer import Buffer
from triage_printers.buffers.layouts import strided
from triage_printers.buffers.mismatches import Mismatches
from triage_printers.buffers.npy import write_npy
from triage_printers.buffers.patterns import describe
from triage_printers.buffers.statistics import Statistics
from triage_printers.display import Source
from triage_printers.number_formats import FORMATS

INTEGERS = {f"{sign}{bits}": np.dtype(f"{sign}{bits // 8}") for sign in "iu" for bits in (8, 16, 32, 64)}
DTYPES = {**REFERENCE, **INTEGERS, "u4": ml_dtypes.uint4, "f32": np.float32, "f64": np.float64}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(buffer_module, "CHUNK_NUMBERS", 1024)


def reader(data):
    def read(offset, size):
        assert 0 <= offset <= offset + size <= len(data)
        return data[offset : offset + size]

    return read


def buffer_of(array, name="f32", subscripts=()):
    format, data = FORMATS[name], array.astype(DTYPES[name]).tobytes()
    if format.bits < 8:
        bits = np.unpackbits(np.frombuffer(data, np.uint8)[:, None], axis=1, bitorder="little")
        data = np.packbits(bits[:, : format.bits], bitorder="little").tobytes()
    return Buffer(Source(reader(data)), format, array.shape, subscripts)


def samples(name):
    """Yield arrays that take each of the shortcuts, and random bits that take none."""
    chance, dtype, count = np.random.default_rng(1), np.dtype(DTYPES[name]), 3001
    highest = 1 << min(FORMATS[name].bits, 8)
    for _ in range(4):
        yield chance.integers(highest, size=count * dtype.itemsize, dtype=np.uint8).view(dtype)
        for alphabet in ([0, 0xFF], [0, 0x7F, 0x80, 0xF0, 0x7C, 0xFF], [0x3F, 0x40]):
            yield (chance.choice(alphabet, count * dtype.itemsize) % highest).astype(np.uint8).view(dtype)
    normal = chance.normal(size=count) * 3
    for numbers in (normal, abs(normal), -abs(normal), np.maximum(normal, 0), np.sort(normal), normal * 0):
        yield numbers.astype(dtype)
    if name[0] not in "iu":
        for special in (np.nan, np.inf, -np.inf):
            yield np.where(normal > 0, special, normal).astype(dtype)
            yield np.where(np.arange(count) == 2500, special, normal).astype(dtype)
            yield np.full(count, special).astype(dtype)


@pytest.mark.parametrize("name", DTYPES)
def test_statistics(name):
    for array in samples(name):
        found = Statistics(buffer_of(array, name))
        numbers = array if name in INTEGERS else array.astype(np.float64)
        finite = numbers[np.isfinite(numbers)].tolist()
        assert (found.low, found.high) == (min(finite, default=np.inf), max(finite, default=-np.inf))
        for tally, places in ((found.nans, np.isnan(numbers)), (found.infinities, np.isinf(numbers))):
            assert (tally.count, tally.first) == (places.sum(), places.argmax() if places.any() else None)


@pytest.mark.parametrize("name", DTYPES)
def test_numpy_loads_a_saved_slice_exactly(name, tmp_path):
    array = next(samples(name))[:3000].reshape(10, 20, 15)
    for subscripts in ((), (slice(1, None, 3), -1, slice(2, 9)), (3, 4, 5), (slice(1, 9),)):
        write_npy(buffer_of(array, name, subscripts), str(tmp_path / "a.npy"))
        loaded = np.load(tmp_path / "a.npy")
        assert loaded.shape == array[subscripts].shape
        np.testing.assert_array_equal(loaded.astype(np.float64), array[subscripts].astype(np.float64))


def test_any_part_of_any_strided_layout():
    chance, storage = np.random.default_rng(2), np.arange(400_000, dtype=np.uint32)
    read = reader(storage.tobytes())
    for _ in range(300):
        shape = chance.integers(1, 9, chance.integers(1, 5)).tolist()
        strides = chance.choice([0, 1, 2, 7, 64, 5000, 12_000], len(shape)).tolist()
        whole = np.lib.stride_tricks.as_strided(storage[5:], shape, [4 * each for each in strides]).tobytes()
        start, end = sorted(chance.integers(len(whole) + 1, size=2).tolist())
        assert strided(read, 4, 5, shape, strides)(start, end - start) == whole[start:end]


@pytest.mark.parametrize("other", ["f32", "f64"])
@pytest.mark.parametrize(("rtol", "atol"), [(0, 0), (0.01, 0), (0, 0.01), (0.5, 0.5)])
def test_mismatches_are_those_of_isclose(other, rtol, atol):
    chance = np.random.default_rng(3)
    expected = chance.normal(size=5001).astype(np.float32).astype(np.float64)
    actual = (expected + chance.normal(size=5001) * (chance.random(5001) < 0.02)).astype(np.float32)
    errors = abs(actual - expected)
    found = Mismatches(buffer_of(actual), buffer_of(expected, other), rtol, atol)
    assert found.worst == np.where(np.isclose(actual, expected, rtol, atol), 0, errors).argmax()
    specials = [np.nan, np.inf, -np.inf, 0.0, -0.0]
    actual[-25:], expected[-25:] = np.repeat(specials, 5), np.tile(specials, 5)
    bad = np.flatnonzero(~np.isclose(actual, expected, rtol, atol, equal_nan=True))
    found = Mismatches(buffer_of(actual), buffer_of(expected, other), rtol, atol)
    assert (found.cells.count, found.cells.first, found.cells.last) == (len(bad), bad[0], bad[-1])
    assert (found.worst, found.shared_nans) == (5001 - 24, 1)


def test_large_integers_are_compared_exactly():
    actual, expected = (buffer_of(np.array([2**62 + low]), "i64") for low in (0, 1))
    assert Mismatches(actual, expected, 0.0, 0.0).cells.count == 1


AT = np.s_


@pytest.mark.parametrize(
    ("shape", "places", "text"),
    [
        ((100, 96), [AT[3, 4]], "a single element"),
        ((100, 96), [AT[:]], "every element"),
        ((100, 96), [AT[7]], "row 7"),
        ((100, 96), [AT[3], AT[64:]], "rows 3, 64-99"),
        ((100, 96), [AT[32:48]], "rows 32-47"),
        ((100, 96), [AT[:, 95]], "column 95"),
        ((100, 96), [AT[:, 1::8]], "columns 1, 9, 17, 25, 33, 41, 49, 57, ... (12 in all)"),
        ((100, 96), [AT[:90, 5]], "column 5 of rows 0-89"),
        ((100, 96), [AT[99], AT[:, 95]], "all of row 99 and all of column 95"),
        ((100, 96), [AT[16:32, 32:48], AT[48:64, :16]], "2 tiles of 16x16, at [16, 32], [48, 0]"),
        ((100, 96), [AT[24:48, 48:]], "1 tile of 24x48, at [24, 48]"),
        ((100, 96), [AT[96:, 64:], AT[:32, :32]], "2 tiles of 32x32, at [0, 0], [96, 64]"),
        ((100, 96), [AT[5:9, 3:20]], "columns 3-19 of rows 5-8"),
        ((100, 96), [AT[1, 2], AT[50, 70], AT[80, 9]], "scattered, in 3 of 100 rows and 3 of 96 columns"),
        (
            (100, 96),
            [AT[16:32, :16], AT[1, 50], AT[70, 70]],
            "1 tile of 16x16, at [16, 0], and 2 stray elements",
        ),
        (
            (100, 96),
            [AT[16:32:2, :16:2], AT[17:32:2, 1:16:2]],
            "1 tile of 16x16, at [16, 0] (50% of those elements differ)",
        ),
        ((3, 20, 32), [AT[1, 4:6]], "rows [1, 4]-[1, 5]"),
        ((3, 20, 32), [AT[1, :8, 8:16], AT[2, 8:16, :8]], "2 tiles of 8x8, at [1, 0, 8], [2, 8, 0]"),
        ((5000,), [AT[1000:3000]], "one run, from [1000] to [2999]"),
        ((5000,), [AT[10::100]], "spread from [10] to [4910]"),
    ],
)
def test_patterns(shape, places, text):
    actual = np.zeros(shape)
    for place in places:
        actual[place] = 1
    assert pattern_of(actual) == text


def pattern_of(actual):
    buffer = buffer_of(actual)
    return describe(Mismatches(buffer, buffer_of(actual * 0), 0, 0).cells, buffer.axes)


@pytest.mark.parametrize(
    ("place", "text"),
    [
        (AT[32:64, 64:96], "1 tile of 32x32, at [32, 64] ("),
        (AT[9], "row 9 ("),
        (AT[:, 9], "column 9 ("),
        (AT[:], "most elements"),
    ],
)
def test_a_pattern_survives_numbers_that_are_right_by_chance(place, text):
    actual = np.zeros((128, 128))
    actual[place] = np.random.default_rng(4).random(actual[place].shape) < 0.9
    assert pattern_of(actual).startswith(text)


@pytest.mark.parametrize("share", [0.001, 0.01, 0.1, 0.3, 0.6])
def test_noise_forms_no_pattern(share):
    assert pattern_of(np.random.default_rng(5).random((64, 96)) < share).startswith("scattered")
