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
    one_of,
    randoms,
    read,
    sample,
    shuffled_names,
    stages_of,
    unnoticed_cuts,
)
from tests.support.command import run, tool
from triage.kernels.reader import Context

GPU = sample("dumps/gpu.mlir")
STREAM = sample("corpus/mlir-iree-prepend/new/*.mlir")
SOURCE = sample("corpus/mlir-iree-dense/new/*_1.mlir")
TTGIR = sample("corpus/mlir-triton-moved/new/F*/row_peak.ttgir")
SAMPLES = {"gpu": GPU, "stream": STREAM, "source": SOURCE, "ttgir": TTGIR}
samples = one_of(SAMPLES)


def reprinted(text, *flags):
    return run(tool("iree-opt"), *flags, input=text)


def function(body, header="func.func @f(%a: f32, %b: f32)"):
    return f"{header} {{\n{body}\nreturn\n}}\n"


@pytest.fixture(scope="module")
def generic():
    return {name: reprinted(SAMPLES[name], "--mlir-print-op-generic") for name in ("gpu", "stream", "source")}


def test_kernels_and_launch_code():
    snapshot = read(GPU)
    assert [(k.symbol, k.target) for k in snapshot.kernels] == [("scale", "gfx90a"), ("fill", "gfx90a")]
    assert [unit.symbol for unit in snapshot.outside] == ["exported", "main"]


def test_targets_stages_and_stems():
    stream, source, ttgir = (read(text).kernels[0] for text in (STREAM, SOURCE, TTGIR))
    assert [kernel.target for kernel in (stream, source, ttgir)] == ["gfx942"] * 3
    assert stages_of(stream) + stages_of(source) + stages_of(ttgir) == [
        "stream",
        "executable-sources",
        "ttgir",
    ]
    assert stream.stem == "enhance_dispatch_elementwise_transpose_9x7x5x3_f32"
    assert dict(ttgir.variant) == {"signature": "*f32,*f32,i32", "blocks": "128", "num_warps": "4"}
    assert read(TTGIR.replace("hip:gfx942", "cuda:90")).kernels[0].target == "sm_90"


def test_the_generic_form_has_the_same_units(generic):
    def units(text):
        snapshot = read(text)
        return [(unit.symbol, unit.target, stages_of(unit)) for unit in snapshot.kernels + snapshot.outside]

    for name, text in generic.items():
        assert units(text) == units(SAMPLES[name])


def test_attributes_after_the_regions_in_the_old_generic_form():
    text = (
        '"builtin.module"() ({\n"func.func"() ({\n"func.return"() : () -> ()\n})'
        ' {function_type = () -> (), sym_name = "f", x.y = 1} : () -> ()\n}) {x.z = 2} : () -> ()\n'
    )
    assert changes(text, edited(text, '"f"', '"g"')) == {"g": "renamed"}
    assert changes(text, edited(text, "y = 1", "y = 3")) == {"f": "changed"}
    assert changes(text, edited(text, "z = 2", "z = 3")) == {"f": "changed"}


def test_the_device_that_a_module_names_counts():
    body = 'util.global private @d = #hal.device.target<"hip", {n = 1}>\n' + function("x.y")
    text = f"module attributes {{stream.affinity.default = #hal.device.affinity<@d>}} {{\n{body}}}\n"
    assert changes(text, edited(text, "n = 1", "n = 2")) == {"f": "changed"}


PTX = [sample(f"corpus/ptx-bounds-table/{side}/*.ptx") for side in ("old", "new")]


def binary(text, name="b"):
    escaped = text.replace("\\", "\\\\").replace('"', "\\22").replace("\n", "\\0A")
    return f'gpu.binary @{name} [#gpu.object<#nvvm.target<O = 2>, assembly = "{escaped}">]\n'


def test_a_gpu_binary_holds_its_kernels():
    assert changes(*map(binary, PTX)) == changes(*PTX) != {}


def test_the_options_of_a_gpu_binary_count_and_its_name_does_not():
    assert changes(binary(PTX[0]), edited(binary(PTX[0]), "O = 2", "O = 3")) == {"<module>": "outside"}
    assert changes(binary(PTX[0]), binary(PTX[0], "other")) == {}


@pytest.mark.parametrize("use", ["gpu.launch_func @{}::@k", "x.load @{}"])
@pytest.mark.parametrize(
    "code", [".version 8.0\n.target sm_80\n.entry k() {{ nanosleep.u32 {}; }}", "0x0{}"], ids=["ptx", "bytes"]
)
def test_a_launch_tells_binaries_apart_whose_kernels_have_one_name(use, code):
    binaries = "".join(binary(code.format(n) + "  " * 100, f"m_dispatch_{n}") for n in (1, 2))
    assert changes(*(binaries + function(use.format(f"m_dispatch_{n}")) for n in (1, 2))) == {"f": "outside"}


def test_a_launch_tells_targets_apart():
    kernel = function("x.y", "gpu.func @k() kernel")
    modules = "".join(
        f'gpu.module @{chip} [#rocdl.target<chip = "{chip}">] {{\n{kernel}}}\n'
        for chip in ("gfx90a", "gfx942")
    )
    old, new = (modules + function(f"gpu.launch_func @{chip}::@k") for chip in ("gfx90a", "gfx942"))
    assert changes(old, new) == {"f": "outside"}


def test_a_binary_that_is_not_understood_is_compared_as_bytes():
    text = 'hal.executable @e {{\nhal.executable.binary @b attributes {{data = dense<"0x{}">}}\n}}\n'
    assert changes(text.format("00" * 200), text.format("01" * 200)) == {"e_b": "changed"}


def test_generic_names_and_edits(generic):
    assert changes(generic["gpu"], edited(generic["gpu"], "container_module", "other"))
    assert changes(generic["gpu"], generic["gpu"].replace("helper", "other")) == {}
    assert changes(generic["gpu"], edited(generic["gpu"], "2.5", "2.6")) == {"scale": "changed"}
    assert changes(generic["stream"], generic["stream"].replace("dispatch_1", "dispatch_9")) == {}


@pytest.mark.parametrize("flag", ["--mlir-print-local-scope", "--mlir-print-debuginfo"])
@pytest.mark.parametrize("name", ["stream", "source"])
def test_aliases_and_locations_are_only_a_way_of_printing(name, flag):
    assert changes(reprinted(SAMPLES[name]), reprinted(SAMPLES[name], flag)) == {}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("2.5", "2.6", {"scale": "changed"}),
        ("3.0, 4.0", "3.0, 5.0", {"scale": "changed"}),
        ("d0 - 4", "d0 - 5", {"scale": "changed"}),
        ("0100000002", "0100000003", {"fill": "changed"}),
        ("64, 1, 1", "32, 1, 1", {"fill": "changed"}),
        ("launch_func @kernels::@scale", "launch_func @kernels::@fill", {"main": "outside"}),
        ("{ return %x : f32 }", "{ return %x : f16 }", {"exported": "outside"}),
        ("  func.func @main", '  "x.unknown"() : () -> ()\n  func.func @main', {"<module>": "outside"}),
    ],
)
def test_an_edit_changes_what_reaches_it(old, new, expected):
    assert changes(GPU, edited(GPU, old, new)) == expected


@pytest.mark.parametrize("name", ["helper", "table", "blob", "#set", "@kernels"])
def test_private_names_do_not_count(name):
    assert changes(GPU, GPU.replace(name, name + "2")) == {}


def test_the_name_of_a_declaration_counts():
    text = "func.func private @sin(f32)\n" + function("call @sin(%a) : (f32) -> ()")
    assert changes(text, text.replace("sin", "cos")) == {"f": "changed"}


def test_a_global_is_compared_with_its_initializer():
    text = (
        "util.global private @w : f32\n"
        "util.initializer {\n%c = arith.constant 1.0 : f32\nutil.global.store %c, @w : f32\nutil.return\n}\n"
    ) + function("%0 = util.global.load @w : f32")
    assert changes(text, edited(text, "1.0", "2.0")) == {"f": "changed"}


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("util.global private mutable @{} : f32", {"f": "changed"}),
        ("vm.global.ref private mutable @{} : !vm.buffer", {"f": "changed"}),
        ('memref.global "private" @{} : memref<f32>', {"f": "changed"}),
        ("llvm.mlir.global internal @{}() {{addr_space = 1 : i32}} : f32", {"f": "changed"}),
        ("llvm.mlir.global internal @{}() {{addr_space = 3 : i32}} : f32", {}),
        ("util.global private @{} = 1.0 : f32", {}),
    ],
)
def test_a_global_that_another_function_can_set_counts_by_name(definition, expected):
    text = "".join(definition.format(name) + "\n" for name in "ab") + function("x.store @a", "func.func @g()")
    assert changes(*(text + function(f"x.load @{name}") for name in "ab")) == expected


def test_a_symbol_inside_an_unknown_table_stands_for_the_whole_table():
    text = function("x.y @c::@g") + f"x.table private @c {{\n{function('x.a', 'func.func @g()')}}}\n"
    assert changes(text, edited(text, "x.a", "x.b")) == {"f": "changed"}


def test_the_bare_words_of_a_spirv_module_count():
    text = f"spirv.module Logical GLSL450 {{\n{function('x.y', 'spirv.func @f()')}}}\n"
    assert changes(text, edited(text, "GLSL450", "Vulkan")) == {"f": "changed"}


def test_the_attributes_of_a_module_that_holds_only_executables_count():
    start = SOURCE.index("hal.executable public")
    old, new = (f"{SOURCE[:start]}module attributes {{x.y = {n}}} {{\n{SOURCE[start:]}}}\n" for n in (1, 2))
    assert changes(old, new) == {"<module>": "outside"}


def test_a_long_header_is_kept_once_and_counts_for_each_kernel():
    functions = function("x.y") + function("x.z", "func.func @g()")
    text = f"module attributes {{{'a = 1, ' * 200}z = 2}} {{\n{functions}}}\n"
    assert changes(text, edited(text, "z = 2", "z = 3")) == {"f": "changed", "g": "changed"}
    assert len(read(text).kernels[0].stages[0].parts()[0].text) < 100


def test_a_kernel_does_not_contain_the_modules_of_its_neighbours():
    def executable(names):
        exports = "".join(f"hal.executable.export public @{name}\n" for name in names)
        module = "spirv.module Logical GLSL450 {{\nspirv.func @{0}() {{\nx.y {0}\n}}\n}}\n"
        modules = "".join(map(module.format, names))
        return (
            f"hal.executable @e {{\nhal.executable.variant @v {{\n{exports}module {{\n{modules}}}\n}}\n}}\n"
        )

    assert changes(executable("a"), executable("ab")) == {"b": "added"}


def test_sibling_regions_may_share_names_or_not():
    loop = "scf.for %{0} = %a to %b step %b {{\n%{1} = x.y %{0}\nx.z %{1}\n}}\n"
    shared, apart = loop.format("i", "v") * 2, loop.format("i", "v") + loop.format("j", "w")
    assert changes(function(shared), function(apart)) == {}


def test_a_use_above_its_definition_keeps_its_meaning():
    body = "cf.br ^bb2\n^bb1:\nscf.if %{} {{\nx.y\n}}\nreturn\n^bb2:\n%p = x.p\n%q = x.q\ncf.br ^bb1"
    assert changes(function(body.format("p")), function(body.format("q"))) == {"f": "changed"}


def test_strings_are_kept_as_they_are():
    for string in ["%a", "loc(x)", "a // b", "a  b"]:
        other = string.replace("a", "b").replace("x", "y").replace(" b", " c")
        assert changes(function(f'x.y "{string}"'), function(f'x.y "{other}"')) == {"f": "changed"}


def test_build_folders_in_strings_are_replaced():
    texts = [(function(f'x.y "{root}/k.py"'), Context(roots=((root, "$SOURCE"),))) for root in ("/a", "/b")]
    assert len({read(*text).kernels[0].stages[0].fingerprint() for text in texts}) == 1


def test_distinct_attributes_count_by_their_identity():
    body = "x.y {{a = distinct[{}]<>, b = distinct[{}]<>}}"
    assert changes(function(body.format(0, 1)), function(body.format(4, 2))) == {}
    assert changes(function(body.format(0, 1)), function(body.format(0, 0))) == {"f": "changed"}


def test_a_layout_shows_once_in_a_diff():
    lines = changed_lines(diff(TTGIR, edited(TTGIR, "sizePerThread = [1]", "sizePerThread = [2]")))
    assert len(lines) == 2
    assert "sizePerThread = [2]" in lines[1]


def test_lines_keep_their_source_locations():
    body = read(TTGIR).kernels[0].stages[0].parts()[0]
    places = dict(zip(body.text.splitlines(), body.locations, strict=True))
    assert next(place for line, place in places.items() if "tt.store" in line).endswith("kernels.py:21")


def test_dispatches_that_trade_places_change_the_launch_code():
    start, end = (STREAM.index(f"  stream.executable private @enhance_dispatch_{n}") for n in (2, 3))
    twin = STREAM[start:end].replace("dispatch_2", "dispatch_7").replace("1.75", "2.75")
    old = STREAM[:end] + twin + STREAM[end:]
    new = old.replace("1.75", "X").replace("2.75", "1.75").replace("X0000e", "2.750000e").replace("X", "1.75")
    assert changes(old, new) == {"enhance": "outside"}
    assert changes(old, edited(old, "2.75", "2.85")) == {"enhance_dispatch_7_elementwise_96_f32": "changed"}


def test_a_log_of_passes_holds_a_copy_for_each():
    def log(first):
        alias = "// -----// IR Dump After {} (x) //----- //\n#map = affine_map<(d0) -> ({})>\n"
        return "".join(alias.format(*row) + function("x.y #map") for row in [("CSE", first), ("DCE", 0)])

    (row,) = diff(log(1), log(2)).kernels
    assert row.variant == {"dump": "After CSE"}


def test_joined_dumps_keep_their_own_aliases():
    def joined(first):
        return "".join(f"#map = affine_map<(d0) -> ({n})>\n" + function("x.y #map") for n in (first, 0))

    assert changes(joined(1), joined(2)) == {"f": "changed"}


def test_each_resource_of_joined_dumps_counts():
    dump = function("x.y dense_resource< w >") + '{-#\ndialect_resources: {builtin: {w: "0xDATA"}}\n#-}\n'
    old, new = (dump.replace("DATA", data) + dump.replace("DATA", "00") for data in ("01", "02"))
    assert changes(old, new) == {"f": "changed"}


def test_a_huge_constant_is_shown_only_where_it_differs():
    old, new = (function(f'x.y dense<"0x{"00" * 2_000_000}{byte}{"00" * 99}">') for byte in ("AA", "BB"))
    removed, added = changed_lines(diff(old, new))
    assert "AA" in removed and "BB" in added and len(added) < 1000


def test_a_cut_leaves_the_whole_kernels_and_a_gap():
    snapshot = read(STREAM[: STREAM.index("arith.mulf")])
    assert [kernel.symbol[:18] for kernel in snapshot.kernels] == ["enhance_dispatch_0", "enhance_dispatch_1"]
    assert [gap.hides for gap in snapshot.gaps] == ["kernels"]


def test_a_kernel_whose_callee_was_cut_is_left_out():
    text = function("call @a()") + function("x.y", "func.func @g()")
    text += function("call @b()", "func.func private @a()") + "func.func private @b() {"
    assert [kernel.symbol for kernel in read(text).kernels] == ["g"]


def test_a_file_cut_among_its_aliases_is_a_gap():
    assert "truncated" in read(TTGIR[: TTGIR.index("module")]).gaps[0].message


@pytest.mark.parametrize("name", SAMPLES)
def test_only_noise_can_be_cut_unnoticed(name):
    text = SAMPLES[name]
    for cut in unnoticed_cuts(text, "x.mlir"):
        assert re.fullmatch(r"(\s|#loc.*|loc\(.*)*", text[cut:])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (function("x.y") + "}\n", "unmatched"),
        ("module {\n" * 100, "nested"),
        ("#a = #x.y<#a>\n" + function("x.y #a"), "refer to themselves"),
    ],
)
def test_damage_is_named(text, cause):
    assert cause in diff(function("x.z"), text).gaps[0].message


def test_aliases_that_double_each_other_stay_small():
    aliases = "#a0 = #x.y<{}>\n" + "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(60))
    assert changes(*(aliases.format(n) + function("x.y #a60") for n in (1, 2))) == {"f": "changed"}


@settings(max_examples=30)
@given(samples, randoms)
def test_names_and_locations_never_count(text, random):
    noisy = shuffled_names(text, r"(?<!func @enhance\()%(?!input|output)[\w-]+", "%v{}", random)
    noisy = shuffled_names(noisy, r"#(?:loc|map|blocked|set)\d*\b", "#loc{}", random)
    noisy = shuffled_names(noisy, r"\^bb\d+", "^block{}", random)
    noisy = shuffled_names(noisy, r"(?<=_dispatch_)\d+", "{}", random)
    noisy = re.sub(r'":\d+:', lambda _: f'":{random.randrange(999)}:', noisy).replace("/checkout2/", "/é x/")
    assert changes(text, noisy.replace("\n  ", "  // a comment {\n\t").replace("\n", "\r\n")) == {}


@settings(max_examples=10)
@given(randoms)
def test_the_order_of_functions_never_counts(random):
    head, *executables, tail = re.split(r"(?m)^(?=  stream.executable |  util.func )", STREAM)
    assert changes(STREAM, head + "".join(random.sample(executables, len(executables))) + tail) == {}


@given(
    samples,
    st.sampled_from(
        [r"= \w+\.[\w.]+", r"constant (?:dense<)?\d", r": (?:f32|i32|index)\b", r"\{\w+\.?\w+(?= =)"]
    ),
    randoms,
)
def test_an_opcode_constant_type_or_attribute_always_counts(text, pattern, random):
    assert changes(text, mutated(text, pattern, random, start=text.index("func ")))
