"""Knows which environment variables can change a build."""

import re
from collections.abc import Mapping

# Variables that differ between two shells, terminals or CI runs, and that no compiler reads.
# Anything not listed here counts, so an omission costs a rebuild and never a stale hit.
# PWD, SSH_AUTH_SOCK, GITHUB_RUN_ID
VOLATILE = re.compile(
    r"""
    _ | PWD | OLDPWD | SHLVL | PS[0-4] | PROMPT_COMMAND | HIST(FILE|SIZE|FILESIZE|CONTROL) | LS_COLORS
    | TERM | TERM_\w+ | COLORTERM | COLUMNS | LINES | NO_COLOR | FORCE_COLOR | CLICOLOR(_FORCE)?
    | DISPLAY | WAYLAND_DISPLAY | XAUTHORITY | WINDOW | WINDOWID | STY | TMUX | TMUX_\w+ | GPG_TTY
    | (SSH|XDG_SESSION|DBUS|VSCODE|ITERM|KITTY|KONSOLE|WEZTERM|ALACRITTY|GNOME_TERMINAL|WT|ZELLIJ)_\w+
    | WSL_INTEROP | HOSTNAME | INVOCATION_ID | JOURNAL_STREAM | SYSTEMD_EXEC_PID
    | (GITHUB|ACTIONS|BUILDKITE|CIRCLE|SLURM|SLURMD|DASK)_\w+ | RUNNER_(NAME|TEMP|TRACKING_ID)
    | CI_(JOB|PIPELINE|COMMIT|RUNNER|CONCURRENT|MERGE_REQUEST)_\w+
    | BUILD_(ID|NUMBER|TAG|URL|DISPLAY_NAME) | EXECUTOR_NUMBER | (JENKINS|HUDSON)_\w*COOKIE
    | PYTEST_CURRENT_TEST | PYTEST_XDIST_\w+ | MAKELEVEL | MFLAGS | MAKE_TERM(OUT|ERR)
    | TRIAGE_(CACHE|CACHE_SIZE|DEBUG) | CCACHE_\w+
    """,
    re.VERBOSE,
)
# " -j8 --jobserver-auth=3,4"
MAKE_JOBS = re.compile(r"(?:^|\s+)(?:-j\d*|--jobserver-\w+=\S+)(?!\S)")
# git sets these for hooks and aliases; they would point a private checkout at the user's repository.
REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in ("DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "COMMON_DIR", "PREFIX", "NAMESPACE")
)


def without_git_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """Return an environment without the variables that tie git to the user's repository."""
    return {name: value for name, value in environment.items() if name not in REPOSITORY_VARIABLES}


def cache_key_variables(environment: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return the part of an environment that goes into cache keys."""
    kept = {name: value for name, value in environment.items() if not VOLATILE.fullmatch(name)}
    kept["MAKEFLAGS"] = MAKE_JOBS.sub("", kept.get("MAKEFLAGS", "")).strip()
    return sorted(kept.items())
