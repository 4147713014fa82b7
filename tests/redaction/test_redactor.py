import base64
import os
import subprocess

import pytest

from tests.attach.planted import BEGIN, END, KEY_BODY, USER
from tests.redaction.probes import HARMLESS, RANDOM, SECRETS, WITH_SURROUNDINGS
from triage.redaction import commands
from triage.redaction.documents import redacted
from triage.redaction.redactor import Redactor
from triage.report import escaping


@pytest.fixture
def redactor():
    return Redactor()


@pytest.mark.parametrize(("template", "secret"), SECRETS)
def test_only_the_secret_goes_and_only_once(redactor, template, secret):
    shown = redactor.text(template.format(secret))
    assert shown == template.format("[redacted]")
    assert redactor.text(shown) == shown
    assert redactor.counts.total() == 1


@pytest.mark.parametrize(("template", "secret"), WITH_SURROUNDINGS)
def test_a_secret_whose_ends_are_unclear_goes_whole(redactor, template, secret):
    shown = redactor.text(template.format(secret))
    assert "[redacted]" in shown and secret[-4:] not in shown and secret[:4] not in shown


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_kernel_names_and_ir_stay(redactor, text):
    assert redactor.text(text) == text


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("PASSWORD_SALT={}", "sunflower"),
        ("export APP_SALT={}", "sunflower"),
        ("DRUPAL_HASH_SALT={}", "sunflower"),
        ("SIGNING_PIN={} make", "4821"),
        ('{{"card_pin": "{}"}}', "482193"),
        ("AUTH_PIN={}", "4821"),
        ("htpasswd -b users ann {}", "sunflower"),
        ("htpasswd -cb users ann {} && ls", "sunflower"),
        ("htpasswd -B -C 10 -b users ann '{}'", "sun flower"),
        ("htpasswd -nbB ann {} 2>&1", "sunflower"),
        ("htpasswd -b -n ann {} > users", "sunflower"),
        ("mvn sonar:sonar -Dsonar.login={} -q", "sunflower"),
        ("curl -H 'X-JFrog-Art-Api: {}' example.org", "sunflower"),
        ('{{"X-JFrog-Art-Api": "{}"}}', "sunflower"),
        ('"private_key_id": "{}",', "7c1e9b40d2a85f36"),
    ],
)
def test_salts_pins_and_the_secrets_of_particular_tools_go(redactor, template, secret):
    shown = redactor.text(template.format(secret))
    assert shown == redactor.text(shown) == template.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "I_MPI_PIN=enable CPU_PIN=1024 NUMA_PIN=auto TRITON_PIN=a588270a51eb ROCM_PIN=6.4.1 use_pin=1",
        "CACHE_SALT=nightly host_pinned_bytes=1048576 is_salted=true",
        "htpasswd -cB users ann && make all\nhtpasswd -b users ann $PASSWORD",
        "-Dsonar.login=${SONAR_TOKEN} -H 'X-JFrog-Art-Api: $KEY' key_id=7c1e9b40d2a85f36",
    ],
)
def test_pinned_threads_and_versions_and_commands_without_a_secret_stay(redactor, text):
    assert redactor.text(text) == text


def test_a_known_secret_goes_in_its_other_spellings(redactor):
    redactor.learn('p&ss "é"')
    assert redactor.text('p%26ss%20%22%C3%A9%22 p&ss \\"\\u00e9\\"') == "[redacted] [redacted]"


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
    shown = redactor.text(f"before\n{text}\nafter")
    assert KEY_BODY[:16] not in shown
    assert shown.startswith("before\n") and shown.endswith("\nafter")


def test_a_cut_key_takes_no_hash_or_kernel_name_with_it(redactor):
    rest = (
        "\nerror in commit a588270a51eb0123456789abcdef0123456789ab\n_Z9highgemmILi128ELi64ELi32ELi16EEvPKf"
    )
    assert redactor.text(f"{BEGIN}\n{KEY_BODY}{rest}") == f"{BEGIN}\n[redacted]{rest}"


def test_a_secret_variable_goes_wherever_its_value_is(redactor):
    redactor.learn_variables({"MY_TOKEN": "opaque-value", "PWD": "/work", "HIP_PATH": "sdk-folder"})
    assert (
        redactor.text("sent opaque-value from /work, sdk-folder") == "sent [redacted] from /work, sdk-folder"
    )


def test_arguments_and_fields_are_known_by_their_names(redactor):
    command = ["run", "--password", "a b", "--env", "API_KEY=c d e", "--tokens", "12", "--token", "--fast"]
    hidden = ["run", "--password", "[redacted]", "--env", "API_KEY=$API_KEY", *command[5:]]
    assert commands.arguments(redactor, command) == hidden
    document = {"locals": {"password": '0x5555 "abc"', "n": "3"}, "symbol": USER}
    expected = {"locals": {"password": "[redacted]", "n": "3"}, "symbol": USER}
    assert redacted(redactor, document) == expected


@pytest.mark.parametrize(
    "command", ["mysql -u a -p{}", "docker login -p {}", "wandb login {}", "a --token {}"]
)
def test_a_secret_argument_goes_from_the_command_and_from_its_output(redactor, command):
    arguments = command.format("opaque0123456789x").split()
    assert commands.arguments(redactor, arguments) == command.format("[redacted]").split()
    commands.learn_arguments(redactor, arguments)
    assert redactor.text("tried opaque0123456789x") == "tried [redacted]"


def test_a_known_secret_goes_when_cut_short_encoded_or_spread_over_lines(redactor):
    redactor.learn_variables({"A_TOKEN": RANDOM, "B_SECRET": "first line\nsecond line"})
    redactor.learn_variables({"INDEX": "https://ann:in-a-url@example.org"})
    encoded = base64.b64encode(RANDOM[:15].encode()).decode()
    text = f"{RANDOM[:12]}... {encoded} | second line | in-a-url ann"
    assert redactor.text(text) == "[redacted]... [redacted] | [redacted] | [redacted] ann"


def test_a_password_that_is_a_word_of_ir_leaves_code_and_longer_words_alone(redactor):
    redactor.learn_variables({"DB_PASSWORD": "inbounds", "PIN_SECRET": "123456789", "A_TOKEN": RANDOM})
    code = "%a = getelementptr inbounds i8, ptr %p, i64 123456789"
    assert redactor.code(f"{code} ; {RANDOM}") == f"{code} ; [redacted]"
    assert (
        redactor.text("tried inbounds, k_inbounds a123456789f") == "tried [redacted], k_inbounds a123456789f"
    )


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (["--env", "HF_TOKEN=a b'c"], '--env HF_TOKEN="$HF_TOKEN"'),
        (["--env=INDEX=https://ann:pass1@example.org"], '--env=INDEX="$INDEX"'),
        (
            ["--old-env", "A_TOKEN=abcd", "--new-env", "A=$B"],
            """--old-env A_TOKEN="$OLD_A_TOKEN" --new-env 'A=$B'""",
        ),
        (["--cmake-arg", "-DAPI_KEY:STRING=abcd"], '--cmake-arg -DAPI_KEY:STRING="$API_KEY"'),
        (["--build", "DB_PASSWORD=a tool b;c"], """--build 'DB_PASSWORD="$DB_PASSWORD" tool b;c'"""),
    ],
)
def test_a_command_names_a_variable_in_place_of_its_secret(redactor, words, shown):
    once = commands.arguments(redactor, words)
    assert escaping.shell(once) == shown
    assert commands.arguments(redactor, once) == once


@pytest.mark.parametrize(
    "script", ["echo {}", "echo 'a {} b'", 'echo "https://ann:{}@example.org"', "A_TOKEN={} printenv A_TOKEN"]
)
def test_a_pasted_command_does_what_the_original_did(redactor, script):
    redactor.learn_variables({"A_TOKEN": RANDOM})
    words = ["sh", "-c", script.format(RANDOM)]
    pasted = escaping.shell(commands.arguments(redactor, words))
    assert RANDOM not in pasted
    output = subprocess.check_output(pasted, shell=True, env=os.environ | {"A_TOKEN": RANDOM})
    assert output == subprocess.check_output(words)
