import codecs

import pytest

from triage.containers.blob import Bytes
from triage.containers.member import Member
from triage.text.counting import count, some
from triage.text.decoding import as_utf8, decode, printable
from triage.text.escapes import blank_controls, strip_ansi, strip_colour

TEXT = "define void @größe() {\n}\n"


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_decides_the_encoding(codec):
    data = ("\ufeff" + TEXT.replace("\n", "\r\n")).encode(codec)
    member = Member("a.ll", Bytes(data))
    assert decode(data) == member.head == member.text() == as_utf8(data).decode() == TEXT


def test_invalid_bytes_stay_different():
    assert decode(b"a\xfe") != decode(b"a\xfd")
    assert decode(codecs.BOM_UTF16_LE + b"a\0b") == "a\\x62"
    assert as_utf8(b"a\xfe\r\n") == b"a\xfe\r\n"
    assert printable("a\udcfe") == "a\\xfe"


def test_escapes_and_controls_go():
    assert strip_ansi("\x1b[1;31ma\x1b[K\x1b(B\x1b]8;;https://example.com\ab\x1b[?25l") == "ab"
    assert strip_colour("\x1b[1ma\x1b]8;;url\a") == "a\x1b]8;;url\a"
    assert blank_controls("a\x1b\tb\nc") == "a  b\nc"


def test_counting():
    assert [count(1, "kernel"), count(1200, "crash")] == ["1 kernel", "1,200 crashes"]
    assert [some("abc", 2), some("abcd", 2)] == ["a, b, c", "a, b and 2 more"]
