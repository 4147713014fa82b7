import codecs
import re

import pytest

from tests.support.repository import Repository
from triage.jobs.project.config import Config, load_config, load_ignores, write_template
from triage.jobs.project.project import BuildOptions, Project
from triage.model.errors import TriageError

TEXT = '''# café
arch = "gfx908"
build = """
make a
make b
"""
env = { A = "1", B = 2 }
[[ignore]]
flag = "-Wx"
'''


@pytest.mark.parametrize(
    "data",
    [TEXT.replace("\n", "\r\n").encode(), codecs.BOM_UTF8 + TEXT.encode(), TEXT.encode("utf-16")],
    ids=["crlf", "bom", "utf-16"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, data):
    (tmp_path / "clean").write_bytes(TEXT.encode())
    (tmp_path / "saved").write_bytes(data)
    assert load_config(tmp_path / "saved") == load_config(tmp_path / "clean") != Config()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("biuld = 'make'", "unknown key `biuld`; did you mean `build`?"),
        ("timeout = 'soon'", "`timeout`"),
        ("timeout = -1", "`timeout`"),
        ("env = { 'A=B' = 'x' }", "`env`"),
        ("arch = [", "end of document"),
        ("\nbuild = make", "line 2"),
        ("[[ignore]]\nflg = 'x'", "`flg`"),
        ("[[ignore]]\npattern = '('", "no regular expression"),
        ("a = " + "[" * 100_000, "recursion"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named(tmp_path, text, cause):
    (tmp_path / "triage.toml").write_text(text)
    with pytest.raises(TriageError, match=rf"triage\.toml: .*{re.escape(cause)}"):
        load_config(tmp_path / "triage.toml")


def test_the_template_is_inert_shows_every_key_and_overwrites_nothing(tmp_path):
    path = write_template(tmp_path)
    assert load_config(path) == Config()
    path.write_text(re.sub(r"^#(?=\S)", "", path.read_text(), flags=re.MULTILINE))
    assert load_config(path).ignore
    assert all(re.search(rf"^\[*{key}\b", path.read_text(), re.M) for key in Config.__struct_encode_fields__)
    with pytest.raises(TriageError, match="exists already"):
        write_template(tmp_path)


def test_options_win_and_the_file_is_found_from_below(tmp_path):
    repository = Repository(tmp_path / "dépôt one")
    repository.write({"triage.toml": TEXT, "src/a": ""})
    options = BuildOptions(start=repository.path / "src", arch=("gfx90a,gfx942",), env={"A": "9"})
    settings = Project.open(options).settings
    assert (settings.arch, settings.env) == (("gfx90a", "gfx942"), {"A": "9", "B": "2"})
    assert (settings.build, settings.directory) == ("make a\nmake b\n", "")
    assert [ignore.flag for ignore in load_ignores(repository.path / "src")] == ["-Wx"]


def test_a_monorepos_project_is_the_one_around_the_start(tmp_path):
    repository = Repository(tmp_path / "r")
    repository.write(
        {"CMakeLists.txt": "project(all)", "a/CMakeLists.txt": "project(a)", "a/src/CMakeLists.txt": ""}
    )
    assert Project.open(BuildOptions(start=repository.path / "a/src")).settings.directory == "a"
