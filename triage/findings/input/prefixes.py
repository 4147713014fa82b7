"""Removes what CI systems, launchers and loggers put in front of a line."""

from triage.text.regex import regex

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_DATE_TIME = rf"\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
# E0309 08:14:00.507312 4821 api.py:869]    [F Monitor.cpp:11]    2026-03-09 08:14:00.507312: E xla/a.cc:24]
GLOG_HEAD = (
    rf"(?:\[?[IWEF](?:\d{{3,4}}|\d{{8}}) \d\d:\d\d:\d+(?:\.\d+)? +(?:\d+ )?|\[[IWEF] |{_DATE_TIME}: [IWEF] )"
    r"[\w./\\+-]+:\d{1,9}\]"
)

# A group named job* or rank* says who wrote the line. Each takes only its own space, to keep indentation.
_PREFIXES = (
    # build<TAB>Compile<TAB>2026-03-09T08:14:00.5Z    (gh run view --log)
    r"(?P<job_gh>[^\t]{1,200}+)\t[^\t]{1,200}+\t(?=\d{4}-\d\d-\d\dT)",
    # 2026-03-09T08:14:00.5073129Z    (Actions; then Kubernetes' "stderr F" or GitLab's "00O")
    rf" *{_DATE_TIME}(?: std(?:out|err) [FP]| \d\d[OE])?(?: |$)",
    # [2026-03-09T08:14:00.507Z]    [08:14:00]    [2026-03-09 08:14:00 TP3]    (Jenkins, SGLang)
    rf"\[(?:{_DATE_TIME}|{_CLOCK})(?P<rank_sglang>(?: [A-Z]{{2}}\d+)+)?\](?: |$)",
    rf"{_CLOCK}(?: |$)",
    r"##\[(?:error|warning)\]",
    # "#9 37.41 ", and "37.41 " in the recap    (buildx)
    r"(?:(?P<job_buildx>#\d+) )?\d+\.\d{1,3}(?: |$)",
    # [rank0]:[E309 08:14:00.5 ProcessGroupNCCL.cpp:1515]    (only on the first line of a message)
    r"[ .]*\[rank(?P<first_line>\d+)\]:(?=\[[IWEF][\d ])",
    # [rank0]:    [default0]:    (PyTorch, torchrun --tee)
    r" *\[rank(?P<rank_torch>\d+)\]: ?",
    r" *\[[a-z_]+(?P<rank_tee>\d+)\]:",
    # [1,3]<stderr>:    (mpirun --tag-output)
    r"\[[\w@.-]+,(?P<rank_mpi>\d+)\]<std(?:out|err)>:",
    # "3: "    (srun --label, ctest -V)
    r" {0,3}(?P<rank_srun>\d{1,6}):(?: |$)",
    # (Worker_TP1 pid=4821)    (vLLM, Ray)
    r" *\((?P<rank_worker>[\w .:-]{0,60}pid=\d+)(?:, ip=[\d.]+)?\)(?: |$)",
    # ERROR 03-09 08:14:00 [core.py:387]    (vLLM)
    rf"(?:ERROR|WARNING|INFO|DEBUG|CRITICAL) \d\d-\d\d {_CLOCK} \[?[\w./-]+:\d+\](?: |$)",
    rf" *{GLOG_HEAD}(?: \[\d+/\d+\])?(?: |$)",
    # "# | "    (a command's output in lit)
    r"# \|(?: |$)",
    # -->[History]:    (aiter's report of a failed build)
    r" *-->(?:\[History\]: |(?=\S|  File ))",
    # A progress bar or a test's name that the line is glued to:  12%|#   | 48/400 [00:21<02:34,  2.28it/s]
    r"(?:[^|%]{0,60}+(?<=\d)%\|[^|]*\| *\S+|\d+it) \[[^\]]*\] *(?=\S)",
    r"[\w/.-]++::\S+ (?:\.\.\. )?(?=\[\w+\]:|\(\w+ pid=)",
    # 1>    (MSBuild)
    r" *(?P<job_msbuild>\d+)(?::\d+)?>",
    # trainer-1  |    [pod/trainer-0/main]    (docker compose, kubectl logs --prefix)
    r"(?P<job_compose>[A-Za-z][\w.-]{0,80}+) ++\|(?: |$)",
    r"\[(?P<job_pod>pod/[\w./-]+)\](?: |$)",
    # [ 1841.220114]    [Mon Mar  9 08:14:00 2026]    Mar 09 08:14:00 host kernel:    (dmesg, journalctl)
    rf"(?:<\d>)?\[(?: *\d+\.\d{{6}}|\w{{3}} \w{{3}} +\d+ {_CLOCK} \d{{4}})\](?: |$)",
    rf"\w{{3}} +\d+ {_CLOCK} (?P<job_syslog>[\w.-]+ [\w.-]+(?:\[\d+\])?):(?: |$)",
)
_PREFIX = regex("|".join(_PREFIXES))
_MAX_STACKED = 8


def split_prefixes(text: str) -> tuple[str, str, str | None, str]:
    """Return the bare text, the id of its writer, its rank, and the prefixes that were removed.

    A writer is one rank or job. Its id has a line for each name that the prefixes give it.
    """
    start, writer_id, rank = 0, "", None
    for _ in range(_MAX_STACKED):
        prefix = _PREFIX.match(text, start)
        if not prefix:
            break
        start = prefix.end()
        if kind := prefix.lastgroup:
            if kind != "first_line":
                writer_id += f"\n{text[prefix.start(kind) : prefix.end(kind) + 1].rstrip()}"
            if not kind.startswith("job"):
                rank = prefix[kind].strip()
    return text[start:], writer_id, rank, text[:start]
