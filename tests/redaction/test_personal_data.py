import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.attach.planted import (
    BEGIN,
    GITHUB,
    HOME,
    HOST,
    LINE,
    USER,
    VALUES,
)
from tests.redaction.probes import HARMLESS
from tests.report.documents import comparison, finding, regressed, rendered
from triage.redaction.documents import redacted
from triage.redaction.redactor import Redactor
from triage.redaction.rules import identity, memory_values
from triage.redaction.rules.identity import Identity
from triage.report.load import decode


def redactor_for(who):
    return Redactor().extended([*memory_values.FORMS, *identity.forms(who)])


@pytest.fixture
def redactor():
    return redactor_for(Identity([HOME], [USER], [HOST]))


NAMES = [
    ("uid=1000({})", USER),
    ("cache/_home_{}_src", USER),
    ("{}(pid 3)", USER),
    ("Author: A <{}>", "first.last+gpu@mail.example.org"),
    ("-I{}/include", HOME),
    ("file://{}/a", HOME),
    ("/home/{}/src/a.hip", "someone.else"),
    ("C:\\Users\\{}\\src", "Some One"),
    ("/tmp/torchinductor_{}/ab/c.py", USER),
    ("/tmp/pytest-of-{}/x", USER),
    ("{}_run.log", USER),
    ("trace_{}_rank0", HOST),
    ("built by {}.", USER.capitalize()),
    ("ssh {}", f"{HOST}.lab.example.org"),
    ("{}:4021:4077 [3] NCCL WARN hipError", "other-node"),
    ("Dec 25 08:00:01 {} kernel: amdgpu: ring timeout", "other-node"),
]


@pytest.mark.parametrize(("template", "secret"), NAMES)
def test_only_the_name_goes(redactor, template, secret):
    marks = ["[redacted]", "[email]", "[user]", "[host]", "~"]
    assert redactor.text(template.format(secret)) in [template.format(mark) for mark in marks]
    assert redactor.counts.total() == 1


@pytest.mark.parametrize(
    "text",
    [*HARMLESS, f"define void @{USER}(ptr %{USER}) {{ {USER}_kernel {USER}(float*) {USER}::gemm _Z7{USER}Pf"],
)
def test_hashes_kernel_names_and_ir_stay(redactor, text):
    assert redactor.text(text) == text


@pytest.mark.parametrize(
    "name", [USER, "max", "gpu", "define", "param", "arith", "constant", "label", "private"]
)
def test_real_compiler_output_stays_whatever_the_user_is_called(name):
    redactor = redactor_for(Identity([HOME], [name], [name]))
    suffixes = {".ll", ".mlir", ".ptx", ".s", ".ttir", ".ttgir", ".hlo", ".amdgcn"}
    dumps = [path for path in Path(__file__).parents[1].rglob("data/**/*") if path.suffix in suffixes]
    assert dumps
    for path in dumps:
        text = path.read_text(errors="replace")
        if "/home/" not in text:
            assert redactor.text(text) == text, path


def test_a_name_goes_from_the_strings_and_comments_of_ir(redactor):
    text = f'!1 = !{{!"built by {USER}"}}\n  %a = add i32 %b, 1 ; {USER} was here\n.file 1 "/a/{USER}/k.hip"'
    assert redactor.text(text) == text.replace(USER, "[user]")


@pytest.mark.parametrize(
    "text",
    [f"\x1b[01;31m\x1b[K{GITHUB}\x1b[m", f"\x1b[1mpassword\x1b(B\x1b[0m={GITHUB[4:]}", f"\x1b[K{USER}"],
)
def test_colour_hides_nothing(redactor, text):
    assert redactor.text(text) in ("[redacted]", "password=[redacted]", "[user]")


@pytest.mark.parametrize("word", ["changed", "warning", "origin", "summary", "comparison"])
def test_a_report_keeps_its_fields_and_fixed_words(word):
    redactor = redactor_for(Identity([], [word], []))
    document = comparison([regressed()], findings=[finding(f"by {word}", status="new")])
    copy = decode(rendered(redacted(redactor, document, every_row=True), "json").encode(), "copy")
    assert copy.kernels == document.kernels and copy.summary == document.summary
    assert (copy.findings[0].severity, copy.findings[0].message) == ("warning", "by [user]")


def test_a_common_word_as_a_name_goes_only_where_it_is_a_name():
    redactor = redactor_for(Identity(["/root"], ["root"], ["gpu"]))
    code = "ROOT %root = gpu.func root@rel32@lo root cause /opt/root/lib /rootfs"
    assert redactor.text(code) == code
    assert redactor.text("root@gpu:/root/a USER=root") == "[user]@[host]:~/a USER=[user]"


def test_a_string_in_ir_keeps_its_size(redactor):
    line = '@s = constant [18 x i8] c"/home/j\\C3\\BCrgen/a.h\\00", align 1'
    assert redactor.text(line) == '@s = constant [18 x i8] c"/home/xxxxxxx/a.h\\00", align 1'


SURROUNDINGS = st.text(string.printable + "é\x1b")


@given(SURROUNDINGS, SURROUNDINGS)
def test_no_surroundings_hide_a_secret(before, after):
    shown = redactor_for(Identity([HOME], [USER], [HOST])).text(f"{before} {LINE} {after}")
    assert not [value for value in VALUES if value in shown]


@pytest.mark.parametrize(
    "piece",
    [
        "a",
        "a@",
        "a.",
        "://",
        "token=",
        'password="\\',
        "curl ",
        "eyJ",
        "sk-",
        "_Z",
        "KEY_",
        "key ",
        "echo ",
        "password is ",
        "secret: |\n",
        "#1 f (a=",
        BEGIN,
    ],
)
def test_long_repeats_end(redactor, piece):
    assert redactor.text(piece * (100_000 // len(piece)) + " @ ://\nend").endswith("\nend")


@pytest.mark.parametrize(
    "backtrace",
    [
        "#1  0x0000555555555189 in step (line={}, n=3) at d.c:2",
        "#1  0x0000555555555189 in step (n=3,\n    line={})\n    at d.c:2",
        "step (line={}) at d.c:2",
        "  * frame #0: 0x0000555555555189 d`step(line={}) at d.c:2:35",
        "#0  step () at d.c:2\n        line = {}\n#1  main () at d.c:3",
    ],
)
def test_a_logged_backtrace_keeps_its_frames_and_loses_its_values(redactor, backtrace):
    shown = redactor.text(backtrace.format('0x7ffc "from (a) file"'))
    assert "file" not in shown and "step" in shown and "d.c:2" in shown
