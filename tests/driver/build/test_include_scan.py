import os

import pytest

from tests.support.command import run, tool
from triage_bisect.build.include_scan import IncludeScanner
from triage_bisect.launcher.headers import logging_to, read_log
from triage_bisect.launcher.probe import probe


def scanned(folder, source, *flags):
    (folder / "k.cpp").write_bytes(source)
    for name in ("a.h", "include/a.h", "include/b.h"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    found = IncludeScanner(str(folder)).possible_inputs(["cc", "-Iinclude", *flags, "k.cpp"], str(folder), {})
    return found and {os.path.relpath(path, folder) for path in found} - {"k.cpp"}


@pytest.mark.parametrize(
    "source",
    [
        b"#if 0\n  #  include <b.h>\n#endif",
        b'\xef\xbb\xbf#include"b.h"\r\n',
        b"int a;\r#include_next <b.h>\r",
        b"/* one\ntwo */ # /* three */ inc\\\nlude /* four */ <b.h>",
        b"%:include <b.h>",
        b"#if __has_include ( <b.h> )\n#endif",
        b"#define __has_include(x) 0\n// #include a_macro\n#include <../include/b.h>",
    ],
)
def test_every_way_to_write_an_include_is_followed(tmp_path, source):
    assert scanned(tmp_path, source) == {"include/b.h"}


def test_a_name_counts_in_every_folder_that_has_it_and_so_does_a_forced_include(tmp_path):
    assert scanned(tmp_path, b"", "-include", "a.h") == {"a.h", "include/a.h"}


@pytest.mark.parametrize(
    ("source", "flag"),
    [
        (b"#include NAME", "-O3"),
        (b"#if __has_include(NAME)\n#endif", "-O3"),
        (b'#embed "a.h"', "-O3"),
        (b"auto when = __TIME__;", "-O3"),
        (b"", "-Wp,-DA,-include,a.h"),
        (b"", "-fmodules"),
    ],
)
def test_there_is_no_answer_where_the_text_does_not_tell(tmp_path, source, flag):
    assert scanned(tmp_path, source, flag) is None


def test_the_scan_has_all_that_hipcc_reads_of_real_headers(tmp_path):
    headers = ("hip/hip_runtime.h", "hip/hip_fp16.h", "algorithm", "iostream", "thread", "gtest/gtest.h")
    (tmp_path / "k.hip").write_text("".join(f"#include <{name}>\n" for name in headers))
    command = [tool("hipcc"), "--offload-arch=gfx90a", "-std=c++17"]
    environment = os.environ | {"HIP_PLATFORM": "amd", "HCC_AMDGPU_TARGET": "gfx90a"}
    run(*command, "-E", "k.hip", "-o", "k.i", cwd=tmp_path, env=environment | logging_to(tmp_path / "log"))
    added = probe(command, "k.hip", str(tmp_path), environment)["flags"]
    found = IncludeScanner(str(tmp_path)).possible_inputs([*command, *added], str(tmp_path), environment)
    read = set(map(os.path.realpath, read_log(tmp_path / "log")))
    assert len(read) > 300 and read <= set(map(os.path.realpath, found))
