import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.kernels.dumps import (
    changed_lines,
    changes,
    diff,
    edited,
    mutated,
    randoms,
    read,
    sample,
    shuffled_names,
    unnoticed_cuts,
)

HLO = sample("corpus/hlo-insert/new/*.txt")

TWINS = """HloModule m
f.1 {
  p = f32[8] parameter(0)
  ROOT r = f32[8] FIRST(p)
}
f.2 {
  p = f32[8] parameter(0)
  ROOT r = f32[8] SECOND(p)
}
body {
  x = f32[8] parameter(0)
  ROOT y = f32[8] fusion(x), kind=kLoop,
      calls=f.2
}
ENTRY main {
  a = f32[8] parameter(0)
  b = f32[8] fusion(a), kind=kLoop, calls=f.1
  c = f32[8] call(a), to_apply=body, control-predecessors={b}
  ROOT t = (f32[8], /*index=1*/f32[8]) tuple(b, c)
}
"""


def twins(first="exp", second="tanh"):
    return TWINS.replace("FIRST", first).replace("SECOND", second)


def with_operand_types(text):
    shapes = dict(re.findall(r"(%[\w.]+) = (\S+) ", text))
    return re.sub(r"(?<=[( ])%[\w.]+(?=[,)])", lambda name: f"{shapes[name[0]]} {name[0]}", text)


def bare(text):
    return re.sub(r" \(.*\) -> .* \{\n", " {\n", text).replace("%", "")


def test_the_units_are_the_fusions_and_the_entry():
    kernels = read(HLO).kernels
    assert [kernel.stem for kernel in kernels] == ["fused_computation"] * 4 + ["main"]
    assert dict(kernels[2].variant) == {"module": "jit_score", "root": "reduce", "result": "f32[12]"}


@pytest.mark.parametrize("syntax", [with_operand_types, bare, lambda text: bare(with_operand_types(text))])
def test_every_syntax_reads_alike(syntax):
    assert syntax(HLO) != HLO
    assert changes(HLO, syntax(HLO)) == {}
    assert changes(HLO, syntax(edited(HLO, "maximum", "minimum"))) == {"fused_computation.2": "changed"}


def test_the_entry_does_not_contain_its_fusions():
    assert changes(twins(), twins(second="sine")) == {"f.2": "changed"}


def test_the_entrys_diff_tells_its_fusions_apart():
    old = sample("corpus/hlo-insert/old/*.txt")
    called = re.findall(r"calls=%(\S+)", str(read(HLO).kernels[-1].stages[0].parts()[0].text))
    assert sorted(name.removeprefix("fused_computation") for name in called) == [
        "<abs,sqrt>",
        "<exponential,add>",
        "<multiply,reduce>",
        "<multiply,tanh,add>",
    ]
    assert sum("calls=" in line for line in changed_lines(diff(old, HLO))) == 1


def test_a_name_without_an_ordinal_can_pass_to_another_fusion():
    old = twins("exp(p), n=1 //", "exp(p), n=2 //").replace("f.1", "f")
    assert (
        changes(
            old,
            old.replace("f.2", "f.0").replace("f {", "f.1 {").replace("=f\n", "=f.1\n").replace("f.0", "f"),
        )
        == {}
    )


def test_fusions_that_trade_places_change_the_entry():
    assert changes(twins(), twins("tanh", "exp")) == {"main": "changed"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tuple(b, c)", "tuple(c, b)"),
        ("predecessors={b}", "predecessors={a}"),
        ("kind=kLoop,\n", "kind=kInput,\n"),
        ("HloModule m", "HloModule m, num_partitions=2"),
        ("calls=f.1", 'calls=f.1, backend_config={"tile":"metadata={}"}'),
    ],
)
def test_the_entry_holds_its_wiring_loops_and_settings(old, new):
    assert changes(twins(), edited(twins(), old, new)) == {"main": "changed"}


def test_a_line_that_is_not_understood_does_not_vanish_with_the_metadata_above_it():
    old, new = (twins(f'exp(p), metadata={{op_name="a b"}}\n  ROOT {op}') for op in ("sine", "tanh"))
    assert changes(old, new) == {"f.1": "changed"}


def test_the_operands_of_a_nested_instruction_stand_for_their_values():
    module = (
        "ENTRY main {{\n{} = f32[] parameter(0)\n{} = f32[] parameter(1)\nr = f32[] exp(f32[] sine(a))\n}}"
    )
    assert changes(module.format("a", "b"), module.format("b", "a")) == {"main": "changed"}


def test_a_block_comment_of_any_length_hides_no_code():
    old = twins(f"exp(p), /* {'x' * 300}\n it is at https://x */ n=1 //")
    assert changes(old, edited(old, "n=1", "n=2")) == {"f.1": "changed"}
    assert changes(old, edited(old, "it is at", "see")) == {}


def test_the_hash_of_a_module_does_not_count():
    header = 'HloModule m, frontend_attributes={{fingerprint_before_lhs="{}"}}'
    assert changes(*(edited(twins(), "HloModule m", header.format(n)) for n in "ab")) == {}


def test_a_fusion_inside_a_fusion_is_part_of_it():
    old, new = (twins(second=op).replace("exp(p)", "fusion(p), calls=f.3") for op in ("sine", "tanh"))
    old, new = (
        text.replace("f.2", "f.3").replace("calls=f.3\n}\nENTRY", "x=1\n}\nENTRY") for text in (old, new)
    )
    assert changes(old, new) == {"f.1": "changed"}


def test_a_computation_that_nothing_calls_is_still_compared():
    dead = "dead {{\n  ROOT c = f32[] constant({})\n}}\nENTRY"
    assert changes(*(edited(twins(), "ENTRY", dead.format(n)) for n in (1, 2))) == {"dead": "outside"}


def test_an_edit_is_found_behind_renumbering():
    old = sample("corpus/hlo-insert/old/*.txt")
    found = changes(old, edited(HLO, "constant(2.5)", "constant(2.75)"))
    assert found == {"main.2": "changed", "fused_computation.1": "added", "fused_computation.3": "changed"}


def test_lines_keep_their_source_locations():
    assert read(HLO).kernels[0].stages[0].parts()[0].locations[1].endswith("model.py:8")
    old = edited(twins(), "exp(p)", 'exp(p), metadata={source_file="m.py" source_line=3}')
    assert read(old).kernels[0].stages[0].parts()[0].locations == [None, "m.py:3"]


def test_a_huge_constant_is_shown_only_where_it_differs():
    old, new = (edited(twins(), "exp(p)", f"constant({{{'0, ' * 1_000_000}{n}, 0}})") for n in (17, 19))
    removed, added = changed_lines(diff(old, new))
    assert "17" in removed and "19" in added and len(added) < 1000


def test_a_cut_leaves_the_whole_kernels_and_a_gap():
    snapshot = read(HLO[: HLO.index("%constant.2 =")])
    assert [kernel.symbol for kernel in snapshot.kernels] == ["fused_computation", "fused_computation.1"]
    assert [gap.hides for gap in snapshot.gaps] == ["kernels"]


def test_only_noise_can_be_cut_unnoticed():
    assert all(not HLO[cut:].strip() for cut in unnoticed_cuts(HLO, "x.hlo"))


def test_damage_is_named():
    assert "line 6 " in read(edited(twins(), "f.2 {", "= {")).gaps[0].message


@settings(max_examples=30)
@given(randoms)
def test_names_order_and_locations_never_count(random):
    head, *computations, entry = re.split(r"(?m)^(?=%|ENTRY)", HLO)
    noisy = head + "".join(random.sample(computations, len(computations))) + entry
    noisy = shuffled_names(noisy, r"%(?!fused_computation|main)[\w.]+", "%v.{}", random)
    noisy = shuffled_names(noisy, r"%fused_computation(?:\.\d)?", "%fused_computation.{}.clone", random)
    noisy = re.sub(r"(line|frame_id)=\d+", lambda match: f"{match[1]}={random.randrange(20)}", noisy)
    assert changes(HLO, noisy.replace("score", "rate").replace("\n", "\r\n")) == {}


@given(
    st.sampled_from([r"\} [a-z]+(?=\(%)", r"constant\(-?\w", r"= f32", r"\]\{1", r"dimensions=\{", "kind=k"]),
    randoms,
)
def test_an_opcode_constant_type_or_attribute_always_counts(pattern, random):
    assert "changed" in changes(HLO, mutated(HLO, pattern, random)).values()
