"""Runs trials on the workers of a Dask scheduler, and brings their builds to this machine."""

import io
import logging
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from triage_bisect.build.artifacts import ListKernels
from triage_bisect.build.builder import Builder
from triage_bisect.git.packs import Pack, Packer
from triage_bisect.model.settings import Settings
from triage_bisect.search import worker
from triage_bisect.search.bench import Bench, BenchRun, Reader, Unbuilt
from triage_bisect.search.results import TrialResult, read_result
from triage_bisect.search.trial import Trial
from triage_bisect.search.trial_pool import LocalRunner, WorkerLost
from triage_bisect.system.cancellation import raise_if_cancelled
from triage_bisect.system.errors import DriverError
from triage_bisect.system.progress import Progress

try:
    import distributed
except ImportError as error:
    raise DriverError("--scheduler needs Dask: pip install 'gpu-triage[cluster]'") from error

Reply = TypeVar("Reply")

CONNECT_SECONDS = 15
POLL_SECONDS = 0.5
RESTART_SECONDS = 30  # for a lost worker to come back, when only refused ones are left
MOST_LOSSES = 3


@contextmanager
def connect(
    address: str, settings: Settings, list_kernels: ListKernels, progress: Progress, scratch: Path
) -> Iterator["Cluster"]:
    """Connect to a Dask scheduler, and yield its cluster."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs the tracebacks that we explain
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise DriverError(f"cannot reach the scheduler at {address}: {error}") from error
    with client:
        yield Cluster(client, settings, list_kernels, progress, Packer(scratch))


class Cluster(LocalRunner):
    """Runs trials on those workers of a Dask scheduler that have this machine's toolchain."""

    def __init__(
        self, client: Any, settings: Settings, list_kernels: ListKernels, progress: Progress, packer: Packer
    ) -> None:
        self._client = client
        self._executor: Executor = client.get_executor(pure=False)
        self._settings = settings
        self._list_kernels = list_kernels
        self._progress = progress
        self._identity = worker.identity(settings)
        self._refusals: dict[str, str | None] = {}  # by address; None for a worker that is accepted
        self._packer = packer
        self._sent: dict[str, Any] = {}
        self._headers: dict[str, tuple[str, str]] = {}  # by path: the first worker to read it, and its hash
        self._running = Counter[str]()  # by address: how many of this search's trials each worker has
        self._lock = threading.Lock()

    def workers(self) -> list[str]:
        """Return the addresses of the usable workers.

        Wait for the first, since a batch queue may take hours.
        """
        started, told = time.monotonic(), False
        while True:
            present = self._examined()
            if accepted := [address for address, refusal in present.items() if refusal is None]:
                return accepted
            waited = time.monotonic() - started
            if present and (None not in self._refusals.values() or waited > RESTART_SECONDS):
                raise DriverError(f"no worker can be used: {next(iter(present.values()))}")
            if self._settings.timeout and waited > self._settings.timeout:
                raise DriverError(f"no worker joined the scheduler in {self._settings.timeout:g} s")
            if not told:
                self._progress.step("waiting for a worker")
            told = True
            raise_if_cancelled()
            time.sleep(POLL_SECONDS)

    def run_trial(self, builder: Builder, trial: Trial) -> TrialResult:
        """Run a trial on a worker, and unpack its build into the builder's store."""
        spec = trial.spec
        task, bases = self.task(trial)
        for _ in range(MOST_LOSSES):
            with self._least_busy_worker() as address:
                self._progress.step(f"{task.label}: sent to a worker")
                reply = self.call(address, worker.work, task, [self.held(base, address) for base in bases])
            if reply:
                self._check_headers(reply)
                result = read_result(io.BytesIO(reply.archive), builder.store)
                builder.share(spec, result.build)
                return result
            self._progress.step(f"{spec.label}: its worker was lost")
        raise WorkerLost("every worker that took it was lost")

    @contextmanager
    def _least_busy_worker(self) -> Iterator[str]:
        """Yield the worker for one trial.

        Left to choose, Dask queues every trial on the worker that already holds the sources.
        """
        workers = self.workers()
        tasks = self._client.processing()  # other users' tasks too
        with self._lock:
            chosen = min(workers, key=lambda address: (self._running[address], len(tasks.get(address, ()))))
            self._running[chosen] += 1
        try:
            yield chosen
        finally:
            with self._lock:
                self._running[chosen] -= 1

    def bench(self, builder: Builder) -> Bench:
        """Return a bench on one of the workers."""
        return RemoteBench(self, self._client, self._list_kernels, self._progress)

    def task(self, trial: Trial) -> tuple[worker.Task, list[Pack]]:
        """Return the task for a trial, and the packs that it builds upon."""
        spec = trial.spec
        bases, differences = self._packer.packs(spec.source)
        task = worker.Task(
            label=spec.label,
            source=spec.source,
            differences=differences,
            settings=spec.settings,
            test=trial.test,
            list_kernels=self._list_kernels,
        )
        return task, bases

    def _check_headers(self, reply: worker.Reply) -> None:
        """Stop the search if two workers read different headers, since a commit would get the blame."""
        with self._lock:
            for path, content in reply.headers.items():
                first, expected = self._headers.setdefault(path, (reply.worker, content))
                if first != reply.worker and content != expected:
                    raise DriverError(
                        f"the workers {first} and {reply.worker} have different versions of {path}; "
                        "install the same libraries on every worker"
                    )

    def call(self, address: str, function: Callable[..., Reply], *arguments: object) -> Reply | None:
        """Call a function on a worker. Return its reply, or None if the worker was lost."""
        placement: dict[str, Any] = {"workers": [address], "key": f"triage-{secrets.token_hex(8)}"}
        future = self._executor.submit(function, *arguments, **placement)
        try:
            return self._reply(future, address)
        finally:
            # Even a finished task, or the scheduler would run it again on losing the worker with its result.
            with suppress(Exception):  # such as a lost scheduler, which the next call reports
                self._client.cancel([distributed.Future(placement["key"], self._client)])

    def _reply(self, future: Future[Reply], address: str) -> Reply | None:
        while not wait([future], POLL_SECONDS).done:
            raise_if_cancelled()
            if address not in self._present():
                return None
        try:
            return future.result()
        except distributed.KilledWorker as error:
            raise WorkerLost("every worker that took it was lost") from error
        except CancelledError:
            return None
        except OSError as error:
            raise DriverError(f"on a worker: {error}") from error

    def held(self, base: Pack, address: str) -> Any:
        """Put a pack on the cluster as a task's result, so that the scheduler can replace a lost copy."""
        with self._lock:
            if base.tree not in self._sent:
                self._sent[base.tree] = self._client.submit(
                    Pack,
                    base.commit,
                    base.tree,
                    base.data,
                    pure=False,
                    workers=[address],
                    allow_other_workers=True,
                )
            return self._sent[base.tree]

    def _present(self) -> set[str]:
        try:
            return set(self._client.nthreads())
        except Exception as error:  # Dask's type for this depends on the moment
            raise DriverError("the scheduler was lost; run this again to resume") from error

    def _examined(self) -> dict[str, str | None]:
        with self._lock:
            present = self._present()
            if unknown := sorted(present - self._refusals.keys()):
                answers = self._client.run(
                    worker.identity, self._settings, workers=unknown, on_error="return"
                )
                for address, answer in answers.items():
                    if not isinstance(answer, OSError):  # else it has just gone
                        self._judge(address, answer)
            return {address: self._refusals[address] for address in sorted(present & self._refusals.keys())}

    def _judge(self, address: str, answer: dict[str, str] | BaseException) -> None:
        if answer == self._identity:
            self._refusals[address] = None
            return
        if isinstance(answer, dict):
            names = sorted({name for name, _ in answer.items() ^ self._identity.items()})
            reason = f"it has another toolchain, which differs in {', '.join(names[:4])}"
        else:
            reason = f"it cannot run this version of gpu-triage ({answer})"
        self._refusals[address] = refusal = f"worker {address} is refused: {reason}"
        self._progress.step(refusal)


class RemoteBench:
    """A bench on one worker. Each call is one task, so that its runs are all from the same worker."""

    def __init__(self, cluster: Cluster, client: Any, list_kernels: ListKernels, progress: Progress) -> None:
        self._cluster = cluster
        self._client = client
        self._list_kernels = list_kernels
        self._progress = progress
        self._tasks: dict[str, tuple[worker.Task, list[Pack]]] = {}
        self._place: tuple[str, Any] | None = None  # the worker, and Dask's future for the bench on it

    def run(
        self, trials: Sequence[Trial], read: Reader | None = None, rebuild: bool = False
    ) -> list[BenchRun] | Unbuilt:
        """Run trials as `Bench.run` says. If the worker is lost, another builds and runs them all."""
        keys = [trial.key for trial in trials]
        for key, trial in zip(keys, trials, strict=True):
            if key not in self._tasks:
                self._tasks[key] = self._cluster.task(trial)
        tasks = [(key, self._tasks[key][0]) for key in keys]
        for _ in range(MOST_LOSSES):
            address, bench = self._place = self._place or self._open()
            bases = [[self._cluster.held(base, address) for base in self._tasks[key][1]] for key in keys]
            with suppress(WorkerLost):
                if reply := self._cluster.call(
                    address, worker.WorkerBench.run, bench, tasks, bases, read, rebuild
                ):
                    return reply
            self._progress.step(f"the worker {address} was lost")
            self.close()
        raise WorkerLost("every worker that took the runs was lost")

    def _open(self) -> tuple[str, Any]:
        address = self._cluster.workers()[0]
        self._progress.step(f"the runs that are compared with each other go to the worker {address}")
        return address, self._client.submit(
            worker.WorkerBench, self._list_kernels, workers=[address], pure=False
        )

    def close(self) -> None:
        """Let go of the bench, so that the worker removes its builds."""
        self._place = None
