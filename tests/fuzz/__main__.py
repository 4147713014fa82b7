"""Coverage-guided fuzzing, outside CI: python -m tests.fuzz [SECONDS [TARGET...]]"""

import subprocess
import sys
import tempfile
from pathlib import Path

import atheris


def fuzz(seconds, name):
    with atheris.instrument_imports(include=["triage"]):
        from tests.fuzz.targets import TARGETS

        target, seeds = TARGETS[name]
        for seed in (seeds := seeds()):  # readers import much of their code on first use
            target(seed)
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        Path("fuzz-findings").mkdir(exist_ok=True)
        limits = [f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=2000", "-verbosity=0"]
        atheris.Setup([name, corpus, *limits, f"-artifact_prefix=fuzz-findings/{name}-"], target)
        atheris.Fuzz()


def main(seconds="60", *names):
    if len(names) == 1:
        return fuzz(seconds, names[0])
    from tests.fuzz.targets import TARGETS

    # libFuzzer ends the process, so each target gets its own.
    commands = [[sys.executable, "-m", "tests.fuzz", seconds, name] for name in names or TARGETS]
    failed = [command[-1] for command in commands if subprocess.run(command).returncode]
    return f"failed: {', '.join(failed)}; the inputs are in fuzz-findings/" if failed else None


sys.exit(main(*sys.argv[1:]))
