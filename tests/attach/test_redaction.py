import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.attach.planted import (
    AWS,
    BEGIN,
    END,
    GITHUB,
    HOME,
    HOST,
    HUGGING_FACE,
    KEY_BODY,
    LINE,
    USER,
    VALUES,
)
from tests.report.documents import comparison, finding, regressed, rendered
from triage.attach.identity import Identity
from triage.attach.redaction import Redactor
from triage.report.load import decode


@pytest.fixture
def redactor():
    return Redactor(Identity([HOME], [USER], [HOST]))


SECRETS = [
    ("export HF_TOKEN={}", "plainvalue"),
    ("AWS_SECRET_ACCESS_KEY={}", "wJalr/K7MDENG+bPxRfiCY"),
    ("aws_secret_access_key = {}", "wJalr/K7MDENG+bPxRfiCY"),
    ("OPENAI_KEY={} make", "0123456789abcdef"),
    ("-DLICENSE_KEY:STRING={}", "AAAA-BBBB"),
    ("password={}", "hunter2"),
    ("password={}", "1234"),
    ("Password: {}", "s3cr3t!"),
    ("PGPASSWORD={} psql", "p(a)ss"),
    ("DB_PASSWORD={}", "@dmin99"),
    ("DB_PASSWORD={}", "$ecr[e]t"),
    ("password={}", "0xdeadbeef"),
    ("DB_PASS='{}'", "two words"),
    ('{{"api_key": "{}", "n": 1}}', "k-12345"),
    ('{{\\"password\\": \\"{}\\"}}', "nested1"),
    ("login(token='{}')", "9f8e7d6c5b4a39281706"),
    ("token: {}", "9f8e7d6c5b4a39281706"),
    ("token={}", "abcdefghijklmnop"),
    ("tool --password {} --fast", "letmein"),
    ("tool --token={}", "letmein"),
    ("tool --api-key {}", "letmein"),
    ("machine example.org login bot password {}", "letmein"),
    ("curl -s -u {} example.org", "bot:letmein"),
    ("docker login -u bot -p {} example.org", "letmein"),
    ("sshpass -p {} ssh", "letmein"),
    ("Authorization: Basic {}", "Ym90OmxldG1laW4="),
    ("-H 'authorization: Bearer {}'", "abc.def-ghi"),
    ("Cookie: {}", "session=abc123; other=1"),
    ("git clone https://{}@example.org/a.git", "bot:p@ss"),
    ("pip install -i https://{}@example.org/simple", "bot:a/b+c"),
    ("https://example.org/a?x=1&X-Amz-Signature={}&y=2", "0a1b2c3d4e"),
    ("//example.org/:_authToken={}", "00000000-1111"),
    ("<password>{}</password>", "two words"),
    ('<add key="ClearTextPassword" value="{}" />', "letmein"),
    ('{{"name": "API_KEY", "value": "{}"}}', "letmein"),
    ("- name: HF_TOKEN\n  value: {}", "letmein"),
    ('os.environ["HF_TOKEN"] = "{}"', "letmein"),
    ('setenv("API_KEY", "{}", 1)', "letmein"),
    ('char password[] = "{}";', "letmein"),
    ('password: str = "{}"', "letmein"),
    ("password=b'{}'", "letmein"),
    ("Command '['tool', '--token', '{}']' returned 1", "letmein"),
    ('#1 connect (password=0x402004 "{}") at a.c:3', "letmein"),
    ('password = 0x555555556004 <text> "{}"', "letmein"),
    ("SECRET_KEY_PROD={}", "letmein"),
    ('{{first = "API_KEY", second = "{}"}}', "letmein"),
    ("SLURM_JWT={}", "letmein"),
    ("TOKEN ?= {}", "letmein"),
    ("API key: {}", "letmein"),
    ("Server=a;Pwd={}", "letmein"),
    ('"auth": "{}"', "Ym90OmxldG1laW4="),
    ("mysql -u bot -p{} db", "letmein"),
    ("echo {} | docker login --password-stdin", "letmein"),
    ("wandb login {}", "0a1b" * 10),
    ("http_proxy={}@proxy:3128", "bot:letmein"),
    ("uid=1000({})", USER),
    ("cache/_home_{}_src", USER),
    ("{}(pid 3)", USER),
    ("a\\n{}", HUGGING_FACE),
    ("id%3D{}", AWS),
    ("run_{}.log", GITHUB),
    ("key {}", "sk-" + "proj-Ab3dEf6hIj9kLm2nOp5qRs8t"),
    ("jwt {}", "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"),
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


@pytest.mark.parametrize(("template", "secret"), SECRETS)
def test_only_the_secret_goes(redactor, template, secret):
    marks = ["[redacted]", "[email]", "[user]", "[host]", "~"]
    assert redactor.text(template.format(secret)) in [template.format(mark) for mark in marks]
    assert redactor.counts.total() == 1


HARMLESS = [
    "commit a588270a51eb0123456789abcdef0123456789ab sha256:" + "9f86d081884c7d65" * 4,
    "_Z9highp_gemmILi128ELi64ELi32ELi16EEvPKfS1_Pf _Z13fused_hf_attnILi128ELi64ELi32ELi16ELi8EEvPKfS1_Pf",
    "flash-mask-kernel-with-128-threads-per-block task-0123456789abcdefghijklmn",
    "%token = call token @llvm.experimental.convergence.entry()",
    "  %secret = load float, ptr %password, align 4",
    "token.1 = token[] after-all()\n  token = token[] after-all()",
    "func.func @f(%token: !gpu.async.token) -> !async.token",
    "+@llvm.compiler.used = appending global\n-@table.const = constant",
    "s_add_u32 s4, s4, table@rel32@lo+4 ; memcpy@GLIBC_2.2.5 puts@plt",
    "y = x@self.weight + a@b.t()",
    "error: expected ';' before '}' token\nerror: unexpected token: identifier",
    "max_tokens=4096 num_token=12 tokenizer=llama3 pad_token=<pad> eos_token_id=128001",
    "token = tl.load(token_ptr + offsets)\nnext_token = logits_argmax_2d\nkey = keys_ptr_0123456",
    "TRITON_CACHE_KEY=0a1b2c3d4e5f6a7b cache_key=0a1b2c3d4e5f6a7b LLVM_PASS=instcombine",
    "attend (token=0x7ffc1234abcd, password=<optimized out>, secret=0x0)",
    "git@github.com:ROCm/rocRAND.git ssh://git@example.org/a https://example.org:8080/a@b",
    "TOKEN=${TOKEN} PASSWORD=$PASSWORD GITHUB_TOKEN: *** the password is wrong",
    "def k(BLOCK_KEY: tl.constexpr, EOS_TOKEN: tl.constexpr, secret: int):\n  MAX_TOKEN = BLOCK_M",
    "self.password = password\napi_key = config.api_key\nout = q@k.mT + a@b.weight\nPAD_TOKEN=-100",
    'fields = ["user", "password", "email"] PASSWORD_FILE=/run/pw pass=amdgpu-lower-args2 PWD=/src/v2/a',
    "password:            ; preds = %0",
    "sk-gemm-128x128x64-fp16-v2-long src/home/index.cpp \x1b[31merror\x1b[0m",
    f"define void @{USER}(ptr %{USER}) {{ {USER}_kernel {USER}(float*) {USER}::gemm _Z7{USER}Pf",
]


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_kernel_names_and_ir_stay(redactor, text):
    assert redactor.text(text) == text


@pytest.mark.parametrize(
    "name", [USER, "max", "gpu", "define", "param", "arith", "constant", "label", "private"]
)
def test_real_compiler_output_stays_whatever_the_user_is_called(name):
    redactor = Redactor(Identity([HOME], [name], [name]))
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


def test_a_known_secret_goes_in_its_other_spellings(redactor):
    redactor.learn('p&ss "é"')
    assert redactor.text('p%26ss%20%22%C3%A9%22 p&ss \\"\\u00e9\\"') == "[redacted] [redacted]"


@pytest.mark.parametrize("word", ["changed", "warning", "origin", "summary", "comparison"])
def test_a_report_keeps_its_fields_and_fixed_words(word):
    redactor = Redactor(Identity([], [word], []))
    document = comparison([regressed()], findings=[finding(f"by {word}", status="new")])
    copy = decode(rendered(redactor.value(document), "json").encode(), "copy")
    assert copy.kernels == document.kernels and copy.summary == document.summary
    assert (copy.findings[0].severity, copy.findings[0].message) == ("warning", "by [user]")


def test_a_common_word_as_a_name_goes_only_where_it_is_a_name():
    redactor = Redactor(Identity(["/root"], ["root"], ["gpu"]))
    code = "ROOT %root = gpu.func root@rel32@lo root cause /opt/root/lib /rootfs"
    assert redactor.text(code) == code
    assert redactor.text("root@gpu:/root/a USER=root") == "[user]@[host]:~/a USER=[user]"


@pytest.mark.parametrize(
    "text",
    [
        f"{BEGIN}\n{KEY_BODY}\nAAA=\n{END}",
        f"08:00 {BEGIN}\r\n08:00 {KEY_BODY}\r\n08:00 {END}",
        f'"{BEGIN}\\n{KEY_BODY}\\n{END}"',
        f"{BEGIN}\n{KEY_BODY}\n[... cut ...]",
        f"[... cut ...]\n{KEY_BODY}\n{END}",
    ],
)
def test_private_keys_go_even_if_cut(redactor, text):
    redacted = redactor.text(f"before\n{text}\nafter")
    assert KEY_BODY[:16] not in redacted
    assert redacted.startswith("before\n") and redacted.endswith("\nafter")


def test_a_cut_key_takes_no_hash_or_kernel_name_with_it(redactor):
    rest = (
        "\nerror in commit a588270a51eb0123456789abcdef0123456789ab\n_Z9highgemmILi128ELi64ELi32ELi16EEvPKf"
    )
    assert redactor.text(f"{BEGIN}\n{KEY_BODY}{rest}") == f"{BEGIN}\n[redacted]{rest}"


def test_a_string_in_ir_keeps_its_size(redactor):
    line = '@s = constant [18 x i8] c"/home/j\\C3\\BCrgen/a.h\\00", align 1'
    assert redactor.text(line) == '@s = constant [18 x i8] c"/home/xxxxxxx/a.h\\00", align 1'


def test_a_secret_variable_goes_wherever_its_value_is(redactor):
    redactor.learn_variables({"MY_TOKEN": "opaque-value", "PWD": "/work", "HIP_PATH": "sdk-folder"})
    assert (
        redactor.text("sent opaque-value from /work, sdk-folder") == "sent [redacted] from /work, sdk-folder"
    )


def test_arguments_and_fields_are_known_by_their_names(redactor):
    command = ["run", "--password", "a b", "--env", "API_KEY=c d e", "--tokens", "12", "--token", "--fast"]
    hidden = ["run", "--password", "[redacted]", "--env", "API_KEY=[redacted]", *command[5:]]
    document = {"command": command, "locals": {"password": '0x5555 "abc"', "n": "3"}, "symbol": USER}
    expected = {"command": hidden, "locals": {"password": "[redacted]", "n": "3"}, "symbol": USER}
    assert redactor.value(document) == expected


@pytest.mark.parametrize(
    "command", ["mysql -u a -p{}", "docker login -p {}", "wandb login {}", "a --token {}"]
)
def test_a_secret_argument_goes_from_the_command_and_from_its_output(redactor, command):
    arguments = command.format("opaque0123456789x").split()
    assert redactor.arguments(arguments) == command.format("[redacted]").split()
    redactor.learn_arguments(arguments)
    assert redactor.text("tried opaque0123456789x") == "tried [redacted]"


SURROUNDINGS = st.text(string.printable + "é\x1b")


@given(SURROUNDINGS, SURROUNDINGS)
def test_no_surroundings_hide_a_secret(before, after):
    redacted = Redactor(Identity([HOME], [USER], [HOST])).text(f"{before} {LINE} {after}")
    assert not [value for value in VALUES if value in redacted]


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
        BEGIN,
    ],
)
def test_long_repeats_end(redactor, piece):
    assert redactor.text(piece * (100_000 // len(piece)) + " @ ://\nend").endswith("\nend")
