"""Searching a history for the commit that changed something."""

from triage_bisect.search.attribution import ChangeFinder
from triage_bisect.search.bench import Bench, BenchRun, LocalBench, Unbuilt
from triage_bisect.search.bisection import Verdict, find_first_bad, rounds_left
from triage_bisect.search.pool_setup import open_trial_pool
from triage_bisect.search.results import TrialResult
from triage_bisect.search.trial import Trial, build_with_retry
from triage_bisect.search.trial_pool import TrialPool, WorkerLost
from triage_bisect.search.user_test import NOT_FOUND_STATUS, TestCommand, TestRun, log_matches, run_test
from triage_bisect.toolchain.identity import named_paths
