"""Small git histories for tests."""

import os
import sys
from pathlib import Path

from tests.support.command import run, triage, triage_json

GIT_ENVIRONMENT = {
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
    "GIT_CONFIG_GLOBAL": os.devnull,
}
# A real HIP compile that takes a tenth of a second, since it reads no HIP headers.
QUICK_FLAGS = "-x hip -nogpuinc -nogpulib --offload-arch=gfx90a -O2 -std=c++17"
DRIVERS = {
    "old": "clang++-19",
    "new": "clang++-22 --offload-new-driver",
    "clang23": str(Path(sys.executable).with_name("clang++-23")),
}
# `TEST_DRIVER=old make test` runs every test of a build under another of these.
QUICK_COMPILER = DRIVERS[os.environ.get("TEST_DRIVER", "new")]
QUICK_COMPILE = f"{QUICK_COMPILER} {QUICK_FLAGS} -c"
QUICK_PRELUDE = """\
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
"""
# A build that needs no compiler at all, for a repository whose kernels come from `ir_kernel`.
COPY_IR = 'find . -name "*.ll" -exec cp {} "$TRIAGE_OUT" ";"'


def quick_kernel(name="k", body="*p = 1;", before=""):
    """A source for QUICK_COMPILE."""
    return f'{QUICK_PRELUDE}{before}\nextern "C" __global__ void {name}(int* p) {{ {body} }}\n'


def ir_kernel(name="k", value=1):
    return (
        'target triple = "amdgcn-amd-amdhsa"\n\n'
        f"define amdgpu_kernel void @{name}(ptr addrspace(1) %p) #0 {{\n"
        f"  store i32 {value}, ptr addrspace(1) %p, align 4\n  ret void\n}}\n\n"
        'attributes #0 = { "target-cpu"="gfx90a" }\n'
    )


def statuses(document):
    return {row["name"]: row["status"] for row in document["kernels"]}


def gaps(document, hides):
    return [gap["message"] for gap in document["gaps"] if gap["hides"] == hides]


class Repository:
    def __init__(self, path, origin=None, *clone_options):
        """A new repository, or a clone of another."""
        self.path = Path(path)
        self.path.mkdir(parents=True)
        if origin:
            self.git("clone", "--quiet", *clone_options, origin.path.as_uri(), ".")
        else:
            self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        command = ["git", "-c", "protocol.file.allow=always", *arguments]
        return run(*command, cwd=self.path, env=os.environ | GIT_ENVIRONMENT).strip()

    def write(self, files):
        """Text or bytes by path; None deletes. A text that starts with #! becomes executable."""
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
                continue
            data = content.encode() if isinstance(content, str) else content
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            file.chmod(0o755 if data.startswith(b"#!") else 0o644)

    def commit(self, files=None, subject="Change"):
        """Commits these files and any other change, and returns the hash."""
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")

    def add_submodule(self, other, path):
        self.git("submodule", "--quiet", "add", other.path, path)
        return self.commit(subject=f"Add {path}")

    def move_submodule(self, path, commit):
        self.git("-C", path, "fetch", "--quiet")
        self.git("-C", path, "checkout", "--quiet", commit)
        return self.commit(subject=f"Move {path}")

    def triage(self, *arguments, **options):
        return triage(*arguments, cwd=self.path, **options)

    def triage_json(self, *arguments, **options):
        return triage_json(*arguments, cwd=self.path, **options)
