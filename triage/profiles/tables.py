"""Reads the tables that rocprof, rocprofv3 and nsys write: CSV files, and the columns that nsys prints."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "nsec": 1, "usec": 1e3, "msec": 1e6, "sec": 1e9}
# "Total Time (ns)", whose unit `nsys stats --timeunit` chooses
NSYS_TOTAL = re.compile(rf"Total Time \(({'|'.join(NANOSECONDS)})\)")
# The headings of the columns with the name, the start and the end of each launch.
TRACE_COLUMNS = (("Kernel_Name", "Start_Timestamp", "End_Timestamp"), ("KernelName", "BeginNs", "EndNs"))
# " --------  ---------------  ---------", under the headings of a table that nsys prints
RULE = re.compile(r"[ -]*--[ -]*")
# A spreadsheet may have saved the file with another separator.
SEPARATORS = ",;\t"
LONGEST_NAME = 1 << 24


class Measurement(NamedTuple):
    """The time of one launch of a kernel, or of several together."""

    name: str
    calls: int
    total_ns: float


def read_table(text: str) -> list[Measurement]:
    """Return the rows of the first table of kernels in a text. nsys prints notices and other tables too."""
    csv.field_size_limit(LONGEST_NAME)
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if "Name" not in line:
            continue
        try:
            if RULE.fullmatch("".join(lines[number + 1 : number + 2])):
                rows = _in_columns(lines[number:])
            else:
                rows = csv.reader(lines[number:], delimiter=max(SEPARATORS, key=line.count), strict=True)
            if found := list(_measurements([heading.strip() for heading in next(rows)], rows)):
                return found
        except csv.Error as error:
            raise ValueError(f"its table is cut short or damaged ({error})") from error
    raise ValueError("it has no table of kernels")


def _in_columns(lines: list[str]) -> Iterator[list[str]]:
    starts = [dashes.start() for dashes in re.finditer("-+", lines[1])]
    for line in (lines[0], *lines[2:]):
        yield [line[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]


def _measurements(headings: list[str], rows: Iterator[list[str]]) -> Iterator[Measurement]:
    trace = next((columns for columns in TRACE_COLUMNS if set(columns) <= set(headings)), None)
    nsys_total = next(filter(None, map(NSYS_TOTAL.fullmatch, headings)), None)
    if nsys_total and {"Instances", "Name"} <= set(headings):
        calls, total, unit = "Instances", nsys_total[0], NANOSECONDS[nsys_total[1]]
    elif trace or {"Name", "Calls", "TotalDurationNs"} <= set(headings):
        calls, total, unit = "Calls", "TotalDurationNs", 1
    else:
        return
    for cells in rows:
        if not any(cells) and nsys_total:
            return
        if not any(cells) or cells == headings:  # the files of several processes may have been joined
            continue
        if len(cells) != len(headings):
            raise ValueError(f"a row has {len(cells)} of the table's {len(headings)} columns")
        row = dict(zip(headings, cells, strict=True))
        if trace:
            yield Measurement(row[trace[0]], 1, int(row[trace[2]]) - int(row[trace[1]]))
        else:
            yield Measurement(row["Name"], int(_number(row[calls])), unit * _number(row[total]))


def _number(text: str) -> float:
    """nsys groups the digits in the columns that it prints."""
    return float(text.replace(",", ""))
