"""A report names the input of its failed compile by a path inside the cache."""

import msgspec
import pytest

from triage.model.reproducer import FailedCompile


def decoded(path):
    return msgspec.convert({"command": [], "failure": "", "cached_input": path}, FailedCompile)


@pytest.mark.parametrize("path", ["/etc/input.json", "../input.json", "reports/a\n/../../input.json"])
def test_a_path_that_leads_out_of_the_cache_is_refused(path):
    assert decoded("reports/a/input.json").cached_input == "reports/a/input.json"
    with pytest.raises(msgspec.ValidationError, match="cached_input"):
        decoded(path)
