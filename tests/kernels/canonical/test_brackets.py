import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.kernels.dumps import diff, randoms, sample
from triage.kernels.canonical.brackets import STRING, Brackets, Unclosed
from triage.model.errors import Unreadable

BRACKETS = Brackets(f"{STRING}|//.*", '"/')
DUMPS = [
    sample("dumps/gpu.mlir"),
    sample("corpus/mlir-iree-map/old/*.mlir"),
    sample("corpus/hlo-insert/old/*.txt"),
    sample("corpus/inductor-constant/old/output_code.py"),
    "[CKGemmOperation(a_layout='Row', order=(1, 0)), CKGemmOperation(a_layout='Col', order=(1, 0))]",
]


def test_strings_and_comments_hold_no_brackets():
    text = '(a ")\\")" // )\n [b/c]) d'
    assert text[BRACKETS.end(text, 0) :] == " d"


def test_split():
    assert BRACKETS.split('a, f(b, c), "d,e", ') == ["a", "f(b, c)", '"d,e"']


def test_depth_needs_no_recursion_and_has_a_limit():
    assert BRACKETS.end("(" * 50_000 + ")" * 50_000, 0) == 100_000
    with pytest.raises(Unclosed):
        BRACKETS.end("(" * 50_000, 0)
    with pytest.raises(Unreadable, match="nested more than 100,000 deep"):
        BRACKETS.end("(" * 200_000, 0)


@settings(max_examples=300)
@given(st.sampled_from(range(len(DUMPS))), randoms)
def test_a_damaged_dump_ends_in_a_result_or_a_gap(index, random):
    text = DUMPS[index]
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(text))
        junk = random.choice([*"(){}[]<>\"'\\\0\n%@#^,=", "'''", "loc(", "/*", "\n}\n"])
        text = text[:at] + junk + text[at + random.choice([0, 1, 40]) :]
    comparison = diff(DUMPS[index], text)
    assert comparison.gaps or comparison.kernels or comparison.summary.unchanged
