import threading

from triage.attach.collection import environment

# In the form that rocminfo prints.
ROCMINFO = (
    """
  Name:                    AMD EPYC 9654
  Marketing Name:          AMD EPYC 9654
"""
    + 2
    * """
  Name:                    gfx942
  Uuid:                    GPU-XX
  Marketing Name:          AMD Instinct MI300X
      Name:                    amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-
"""
)


def machine(folder, **scripts):
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return lambda name: [path for path in [folder / name] if path.exists()]


def test_what_the_tools_and_installs_say_is_collected(tmp_path, monkeypatch):
    for version in ("6.4.1", "7.1.0"):
        (tmp_path / version / ".info").mkdir(parents=True)
        (tmp_path / version / ".info/version").write_text(version + "\n")
    (tmp_path / "6.4.1/bin").mkdir()
    (tmp_path / "conda-meta").mkdir()
    (tmp_path / "conda-meta/pytorch-2.9.0-rocm_0.json").write_text("{}")
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "7.1.0"))
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path))
    scripts = {
        "hipcc": "echo 'HIP version: 6.4.1'",
        "rocminfo": f"echo '{ROCMINFO}'",
        "nvidia-smi": "echo no driver; exit 9",
        "amd-smi": 'echo "asked for $1"',
        "dmesg": "echo '[1.0] usb 1-1: new device'; echo '[2.0] amdgpu: ring gfx timeout'",
    }
    facts = environment.probe(machine(tmp_path / "6.4.1/bin", **scripts))
    assert str(facts["GPU"]) == "2 x AMD Instinct MI300X (gfx942)"
    assert str(facts["ROCm"]).splitlines()[:2] == [
        f"7.1.0 at {tmp_path}/7.1.0 (in use, by ROCM_PATH)",
        f"6.4.1 at {tmp_path}/6.4.1",
    ]
    assert str(facts["amd-smi firmware"]) == "asked for firmware"
    assert str(facts["nvidia-smi"]) == "unavailable (no driver)"
    assert str(facts["dmesg"]) == "[2.0] amdgpu: ring gfx timeout"
    assert str(facts["Conda packages"]) == "pytorch-2.9.0-rocm_0"


def test_a_probe_that_hangs_is_unavailable(tmp_path, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(environment, "_firmware", release.wait)
    facts = environment.probe(machine(tmp_path, rocminfo="exec sleep 600"), seconds=1)
    release.set()
    assert str(facts["rocminfo"]).startswith("unavailable (no answer in")
    assert str(facts["Firmware"]).startswith("unavailable (no answer in")
    assert facts["Kernel"].available
