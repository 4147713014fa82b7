import msgspec
import pytest

from tests.findings.cases import found
from triage.findings.ignore import Ignore, apply_ignores

FINDINGS = found(
    "third_party/ck/a.h:1:1: warning: old [-Wdeprecated]\n"
    "/ci/repo/third_party/b.h:2:1: warning: bad format [-Wformat=]\n"
    "src/third_party.cpp:3:1: warning: old [-Wdeprecated]\n"
    "clang: warning: argument unused\n"
)


@pytest.mark.parametrize(
    ("keys", "left"),
    [
        ({"path": "third_party"}, [3, None]),
        ({"path": "third_party/**"}, [3, None]),
        ({"path": "**/third_party/*.h"}, [3, None]),
        ({"path": "*.cpp"}, [1, 2, None]),
        ({"path": "ck/a.h"}, [1, 2, 3, None]),
        ({"flag": "-Wdeprecated"}, [2, None]),
        ({"flag": "format"}, [1, 3, None]),
        ({"pattern": "^arg.* unused"}, [1, 2, 3]),
        ({"path": "src/", "flag": "-Wdeprecated"}, [1, 2, None]),
    ],
)
def test_ignores_what_matches_every_key(keys, left):
    kept, ignored = apply_ignores(FINDINGS, [Ignore(**keys)])
    assert ([finding.line for finding in kept], ignored) == (left, 4 - len(left))


@pytest.mark.parametrize(
    ("table", "cause"), [({}, "needs a path"), ({"pattern": "("}, "no regular"), ({"file": "a"}, "`file`")]
)
def test_a_bad_table_is_refused(table, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        msgspec.convert(table, Ignore)
