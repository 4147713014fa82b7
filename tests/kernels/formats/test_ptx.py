import pytest

from tests.kernels.lowlevel import assemble, changed_lines, compiled, differences, edited, read
from triage.kernels.reader import Context

BY_HAND = """
.version 8.0
.target sm_80
.address_size 64
.extern .shared .align 16 .b8 dynamic[];
.extern .func (.param .b32 r) lookup(.param .b32 x);
.global .align 1 .b8 $str[7] = {47, 115, 114, 99, 47, 97};
.visible .func (.param .b32 r) real(.param .b32 x) { st.param.b32 [r], 7; ret; }
.visible .func (.param .b32 r) alias(.param .b32 x);
.alias alias, real;
.visible .entry add(.param .u64 out, .param .u32 n) .pragma "nounroll"; .maxnreg 32
{
    .reg .b32 %r<9>; .reg .b64 %rd<3>; .reg .v2 .b32 %a, %b;
    ld.param.u32 %r1, [n]; ld.param.u64 %rd1, [out]; /* two
       statements */
    mov.u32 %r2, %tid.x;
    mov.u64 %rd2, $str;
    { .reg .pred p; wait: ld.shared::cta.u32 %r3, [dynamic]; setp.eq.u32 p, %r3, 0; @p bra wait; }
    mov.v2.b32 %a, {%r1, %r2};
    mov.v2.b32 %b, {%r2, %r3};
    add.s32 %r4, %a.x, %r2;
    { .param .b32 x; .param .b32 y; st.param.b32 [x], %r4; call (y), alias, (x); call (y), lookup, (x); }
    st.global.v2.b32 [%rd1], {%r4, %r1};
    ret;
}
"""


def test_the_sample_is_valid():
    assert assemble(BY_HAND.encode(), "-c", "-arch=sm_80").startswith(b"\x7fELF")


@pytest.mark.parametrize(
    "edit",
    [
        ("%tid.x", "%tid.y"),
        ("%a.x", "%b.x"),
        ("%a.x", "%a.y"),
        ("{%r4, %r1}", "{%r1, %r4}"),
        ("@p", "@!p"),
        ("[r], 7", "[r], 8"),
        ("lookup", "search"),
        (".maxnreg 32", ".maxnreg 64"),
        ('.pragma "nounroll"; ', ""),
        (".align 16", ".align 8"),
        ("47, 97", "47, 98"),
        (".param .u64 out, .param .u32 n", ".param .u32 n, .param .u64 out"),
        (".address_size 64", '.address_size 64\n.pragma "nounroll";'),
    ],
)
def test_an_edit_is_caught(edit):
    assert differences(BY_HAND, edited(BY_HAND, edit)) == {"add": "changed"}


@pytest.mark.parametrize(
    "edit",
    [
        ("%r4", "%r8"),
        ("%r<9>", "%r<90>"),
        ("wait", "spin"),
        ("dynamic", "smem"),
        ("$str", "$str$12"),
        ("%a", "%c"),
        (".version 8.0", ".version 8.4"),
        ("; ", ";\n\t"),
    ],
)
def test_noise_changes_nothing(edit):
    assert differences(BY_HAND, edited(BY_HAND, edit)) == {}


def test_a_root_in_a_list_of_bytes_is_replaced():
    moved = edited(BY_HAND, ("[7] = {47, 115,", "[9] = {47, 120, 47, 115,"))
    sides = [(BY_HAND, "/src"), (moved, "/x/src")]
    assert differences(*(read(text, Context(roots=((root, "$SOURCE"),))) for text, root in sides)) == {}


@pytest.mark.parametrize(
    ("declaration", "edit"), [("a[4], b[8]", ("b[8]", "b[9]")), ("a = 1, b = 2", ("b = 2", "b = 3"))]
)
def test_each_variable_of_one_declaration_counts(declaration, edit):
    old = edited(BY_HAND, (".alias", f".global .b8 {declaration};\n.alias"), ("%rd2, $str", "%rd2, b"))
    assert differences(old, edited(old, edit)) == {"add": "changed"}


def test_one_inserted_instruction_is_one_line():
    new = edited(BY_HAND, ("    mov.u32 %r2,", "    mov.u32 %r8, %clock;\n    mov.u32 %r2,"))
    (line,) = changed_lines(BY_HAND, new)
    assert line.endswith(", %clock;")


def test_a_cut_between_functions_is_a_gap_where_it_shows():
    dump = compiled("ptx", debug=True)
    assert ".file lines are missing" in read(dump[: dump.index(b".visible .entry tone")]).gaps[0].message
    assert ".target is missing" in read(dump[: dump.index(b".target")]).gaps[0].message
    assert "in front of a function" in read(BY_HAND + "\t// .globl\tnext\n").gaps[0].message
    assert "declared but not defined" in read(BY_HAND[: BY_HAND.index(".alias")]).gaps[0].message
