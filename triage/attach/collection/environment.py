"""Collects what maintainers ask about a machine. Each probe may fail or hang without affecting the others."""

import glob
import os
import re
import shutil
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from triage.attach.processes import Programs, output_of
from triage.findings.input.text import plain_text
from triage.redaction.rules.names import Secrecy, secrecy

PROBE_SECONDS = 15.0
DMESG_LINES = 400
COMPILERS = ("hipcc", "amdclang++", "clang++", "g++", "nvcc", "cmake")
# Otherwise hipcc turns to nvcc if it sees one, and asks the GPU, which may be what is broken.
HIPCC_DEFAULTS = {"HIP_PLATFORM": "amd", "HCC_AMDGPU_TARGET": "gfx90a"}
# HIP_VISIBLE_DEVICES, LD_PRELOAD
ALLOWED_VARIABLE = re.compile(
    r"(?:HIP|HIPCC|HCC|HSA|ROC|ROCR|ROCM|ROCP|AMD|AMDGPU|GPU|MIOPEN|ROCBLAS|ROCFFT|ROCSPARSE|ROCSOLVER|ROCKE"
    r"|HIPBLASLT|TENSILE|CK|RCCL|NCCL|CUDA|CUDNN|CUBLAS|TRITON|TORCH|TORCHINDUCTOR|TORCHDYNAMO|PYTORCH|XLA|JAX"
    r"|IREE|OMP)_\w+|LD_LIBRARY_PATH|LD_PRELOAD|CC|CXX|HIPCXX|CUDACXX|(?:C|CXX|HIP|LD)FLAGS|CONDA_DEFAULT_ENV"
)
# libamdhip64.so.6, rocm-core, pytorch-triton-rocm, nvidia-cublas-cu12
GPU_SOFTWARE = re.compile(
    r"(?:^|[^a-z])(?:lib)?(?:amd|hip|hsa|roc(?!k[se]\w)|miopen|migraphx|[rn]ccl|drm|composable|aiter|aotriton|torch|pytorch"
    r"|c10|triton|jax|xla|iree|tensorflow|vllm|flash.attn|nvidia|nvrtc|cu(?:da|blas|dnn|fft|rand|sparse|solver|py))",
    re.IGNORECASE,
)
# [ 5.1] amdgpu 0000:03:00.0: amdgpu: VRAM: 65520M
DRIVER_LINE = re.compile(r"amdgpu|\bkfd|amdkfd|\[drm|NVRM")
# "  Marketing Name:          AMD Instinct MI300X"
ROCMINFO_GPU = re.compile(r"^ +Name: +(gfx\w+) *\n(?:.*\n){0,3}? +Marketing Name: +(.*?) *$", re.MULTILINE)
# "model name	: AMD EPYC 9654"
CPU_MODEL = re.compile(r"^model name\s*: (.*)", re.MULTILINE)
# PRETTY_NAME="Debian GNU/Linux 12 (bookworm)"
OS_NAME = re.compile(r'^PRETTY_NAME="?([^"\n]*)', re.MULTILINE)
# "AMD clang version 19.0.0", "Cuda compilation tools, release 13.0", "g++ (Debian 12.2.0-14) 12.2.0"
VERSION_LINE = re.compile(r"^\S.*(?:version:? \d|release \d|\) \d+\.\d).*", re.MULTILINE)
LIST_PACKAGES = (
    "import sys; sys.path[:] = filter(None, sys.path); import importlib.metadata as m; "
    "print('Python', sys.version.split()[0], 'at', sys.executable); "
    "print(*sorted({'%s==%s' % (d.metadata['Name'], d.version) for d in m.distributions()}), sep='\\n')"
)


class Unavailable(Exception):
    """A probe has no answer. The message says why."""


class Fact(NamedTuple):
    """A probe's answer. If it is not `available`, the text says why."""

    text: str
    available: bool = True

    def __str__(self) -> str:
        return (self.text or "none") if self.available else f"unavailable ({self.text})"


def _read(path: str | Path) -> str:
    return Path(path).read_text(errors="replace").strip()


def _tallied(names: Iterable[str]) -> str:
    """List each distinct name on a line, with its count, as in "8 x MI300X"."""
    return "\n".join(name if times == 1 else f"{times} x {name}" for name, times in Counter(names).items())


def _files(*patterns: str) -> list[str]:
    """Return "path: content" for each small file that matches a pattern and can be read."""
    lines = []
    for path in sorted(path for pattern in patterns for path in glob.glob(pattern)):
        with suppress(OSError):  # a GPU refuses the files of the parts that it lacks
            lines.append(f"{path}: {_read(path)}")
    return lines


def variables() -> str:
    """List the environment variables that affect GPU software, without any secret ones."""
    names = [name for name in sorted(os.environ) if ALLOWED_VARIABLE.fullmatch(name)]
    # HIP_LICENSE_TOKEN is on the list by its start, but it is no setting.
    return "\n".join(f"{name}={os.environ[name]}" for name in names if secrecy(name) is not Secrecy.CERTAIN)


def _operating_system() -> str:
    name = OS_NAME.search(_read("/etc/os-release"))
    container = any(map(os.path.exists, ("/.dockerenv", "/run/.containerenv")))
    return (name[1] if name else sys.platform) + (", in a container" if container else "")


def _kernel() -> str:
    system = os.uname()
    return f"{system.sysname} {system.release} {system.machine} {system.version}"


def _cpu() -> str:
    models = dict.fromkeys(CPU_MODEL.findall(_read("/proc/cpuinfo"))) or [os.uname().machine]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{', '.join(models)} ({os.cpu_count()} threads, {memory:.0f} GiB of memory)"


def _driver() -> str:
    lines = _files(
        "/sys/module/amdgpu/version", "/sys/module/amdgpu/srcversion", "/proc/driver/nvidia/version"
    )
    if not lines and not os.path.isdir("/sys/module/amdgpu"):
        raise Unavailable("the amdgpu module is not loaded")
    access = "usable" if os.access("/dev/kfd", os.R_OK | os.W_OK) else "missing, or closed to this user"
    return "\n".join([*lines, f"/dev/kfd is {access}"])


def _firmware() -> str:
    card = "/sys/class/drm/card[0-9]*/device"
    if lines := _files(f"{card}/vbios_version", f"{card}/fw_version/*"):
        return "\n".join(lines)
    raise Unavailable("no GPU reports its firmware under /sys/class/drm")


def _conda() -> str:
    if not (prefix := os.environ.get("CONDA_PREFIX")):
        raise Unavailable("no conda environment is active")
    return "\n".join(sorted(path.stem for path in Path(prefix, "conda-meta").glob("*.json")))


class Prober:
    """The probes that run programs. Each returns its answer as text, or raises Unavailable."""

    def __init__(self, programs: Programs, python: str | None, seconds: float) -> None:
        self._programs = programs
        self._python = python
        self._seconds = seconds

    def _run(self, *command: str | Path) -> str:
        status, output = output_of(command, self._seconds, {**HIPCC_DEFAULTS, **os.environ})
        text = b"".join(plain_text(iter([output.encode()]))).decode().strip()
        if status is None:
            raise Unavailable(f"no answer in {self._seconds:g} seconds")
        if status:
            raise Unavailable(text.rpartition("\n")[2][:200] or f"exit status {status}")
        return text

    def tool(self, name: str, *arguments: str) -> str:
        """Return the output of the best install of a tool."""
        if not (found := self._programs(name)):
            raise Unavailable(f"{name} is not installed")
        return self._run(found[0], *arguments)

    def pci_gpus(self) -> str:
        """List the display controllers and accelerators on the PCI bus."""
        lines = self.tool("lspci", "-nn").splitlines()
        return _tallied(line.partition(": ")[2] for line in lines if "[03" in line[:50] or "[12" in line[:50])

    def _rocm_version(self, root: Path) -> str:
        try:
            if (root / ".info/version").exists():
                return _read(root / ".info/version")
            return "HIP " + self._run(root / "bin/hipconfig", "--version").rpartition("\n")[2]
        except (Unavailable, OSError):
            return "unknown version"

    def rocm(self) -> str:
        """List the ROCm installs and their versions, with the one in use first."""
        chosen = [Path(path) for path in [os.environ.get("ROCM_PATH")] if path]
        found = [*chosen, *(hipcc.resolve().parents[1] for hipcc in self._programs("hipcc"))]
        roots = dict.fromkeys(path.resolve() for path in [*found, *sorted(Path("/opt").glob("rocm*"))])
        if not roots:
            raise Unavailable("no ROCm install was found")
        why = " (in use, by ROCM_PATH)" if chosen else " (in use)" if found else ""
        return "\n".join(
            f"{self._rocm_version(root)} at {root}{'' if index else why}" for index, root in enumerate(roots)
        )

    def compilers(self) -> str:
        """List the compilers and their versions."""
        lines = []
        for path in [path for name in COMPILERS for path in self._programs(name)[:1]]:
            try:
                lines.append(f"{path}: {'; '.join(VERSION_LINE.findall(self._run(path, '--version'))[:2])}")
            except Unavailable as error:
                lines.append(f"{path}: unavailable ({error})")
        return "\n".join(lines)

    def python(self) -> str:
        """List Python's version and its installed packages."""
        python = self._python or shutil.which("python3") or sys.executable
        return self._run(python, "-W", "ignore", "-c", LIST_PACKAGES)

    def system_packages(self) -> str:
        """List the GPU software that dpkg or rpm installed."""
        if self._programs("dpkg-query"):
            listed = self.tool("dpkg-query", "-W", "-f", "${Package} ${Version}\n")
        else:
            listed = self.tool("rpm", "-qa")
        return "\n".join(
            sorted(line for line in listed.splitlines() if GPU_SOFTWARE.search(line.split(" ")[0]))
        )

    def dmesg(self) -> str:
        """Return the GPU driver's last lines in the kernel log."""
        try:
            text = self.tool("dmesg")
        except Unavailable as refusal:
            text = ""
            with suppress(Unavailable):
                text = self.tool("journalctl", "--dmesg", "--quiet", "--no-pager", "--no-hostname")
            if not text:
                raise Unavailable(f"{refusal}; add it with --log <(sudo dmesg)") from None
        lines = [line for line in text.splitlines() if DRIVER_LINE.search(line)]
        return "\n".join(lines[-DMESG_LINES:]) or "no line of the GPU driver"


def _run_probes(probes: dict[str, Callable[[], str]], seconds: float) -> dict[str, Fact]:
    """Run the probes at once, in daemon threads, because reading a hung GPU's files can block for good."""
    facts = {name: Fact(f"no answer in {seconds:g} seconds", False) for name in probes}

    def ask(name: str) -> None:
        try:
            facts[name] = Fact(probes[name]())
        except Exception as error:  # no probe is worth the attachment
            facts[name] = Fact(str(error), False)

    threads = [threading.Thread(target=ask, args=[name], daemon=True) for name in probes]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return dict(facts)


def _gpus(facts: dict[str, Fact]) -> Fact:
    if gpus := ROCMINFO_GPU.findall(facts["rocminfo"].text):
        return Fact(_tallied(f"{name} ({target})".strip() for target, name in gpus))
    for source in ("nvidia-smi", "PCI GPUs"):
        if facts[source].available and facts[source].text:
            return facts[source]
    return Fact("none found by rocminfo, nvidia-smi or lspci", False)


def gpu_libraries(paths: Sequence[str] | None) -> Fact:
    """List the GPU libraries among those that a program loaded. `paths` is None if no program ran."""
    if paths is None:
        return Fact("no program was run; give a command or --core", False)
    used = [os.path.realpath(path) for path in paths if GPU_SOFTWARE.match(os.path.basename(path))]
    return Fact("\n".join(sorted(set(used))))


def probe(programs: Programs, python: str | None = None, seconds: float = PROBE_SECONDS) -> dict[str, Fact]:
    """Return the facts about this machine.

    `python` is the interpreter whose packages matter, by default that on PATH.
    """
    prober = Prober(programs, python, seconds)
    facts = _run_probes(
        {
            "Operating system": _operating_system,
            "Kernel": _kernel,
            "CPU": _cpu,
            "PCI GPUs": prober.pci_gpus,
            "Driver": _driver,
            "Firmware": _firmware,
            "ROCm": prober.rocm,
            "Compilers": prober.compilers,
            "Variables": variables,
            "dmesg": prober.dmesg,
            "rocminfo": lambda: prober.tool("rocminfo"),
            "amd-smi version": lambda: prober.tool("amd-smi", "version"),
            "amd-smi static": lambda: prober.tool("amd-smi", "static"),
            "amd-smi firmware": lambda: prober.tool("amd-smi", "firmware"),
            "nvidia-smi": lambda: prober.tool(
                "nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"
            ),
            "System packages": prober.system_packages,
            "Python packages": prober.python,
            "Conda packages": _conda,
        },
        3 * seconds,  # a probe may run several programs
    )
    return {"GPU": _gpus(facts), **facts}
