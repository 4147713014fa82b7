"""Sets up the builders, the journal and perhaps the cluster that one search runs on."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from triage_bisect.build.artifacts import ListKernels
from triage_bisect.build.builder import Builder
from triage_bisect.cache.folder import Cache
from triage_bisect.cache.store import Store
from triage_bisect.model.settings import Settings
from triage_bisect.search.journal import Journal
from triage_bisect.search.trial_pool import LocalRunner, TrialPool
from triage_bisect.system.progress import Progress
from triage_bisect.system.stamps import digest


@contextmanager
def open_trial_pool(
    search: tuple[str, ...],
    cache: Cache,
    settings: Settings,
    list_kernels: ListKernels,
    progress: Progress,
    *,
    jobs: int | None,
    scheduler: str | None,
    verbose: bool,
) -> Iterator[TrialPool]:
    """Yield the pool for a search. `search` identifies it, so that an interrupted one is found again."""
    journal = Journal(cache.searches / digest(*search))
    if settings.recompile:
        journal.forget()
    elif not journal.is_empty():
        progress.step("resuming an interrupted search with its test results; --rebuild starts it afresh")
    store = Store(cache.builds)
    new_builder = partial(Builder, cache, list_kernels, progress, store=store, verbose=verbose)
    if scheduler is None:
        with TrialPool(jobs or 1, new_builder, journal, LocalRunner()) as pool:
            yield pool
        return
    from triage_bisect.search.cluster import connect  # Dask is an extra, and slow to import

    with (
        connect(scheduler, settings, list_kernels, progress, store.new_folder()) as cluster,
        TrialPool(jobs or len(cluster.workers()), new_builder, journal, cluster) as pool,
    ):
        yield pool
