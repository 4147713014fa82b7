# Loads gpu-triage's printers and commands from a checkout: source PATH/gdbinit
python
def _load_triage():
    import glob, os, runpy

    # GDB does not tell a command file its own path, but it holds the file open.
    for descriptor in sorted(glob.glob("/proc/self/fd/*"), key=lambda path: -int(path[14:])):
        folder = os.path.dirname(os.path.realpath(descriptor))
        startup = os.path.join(folder, "printers", "triage_printers", "startup", "triage_startup.py")
        if os.path.isfile(startup):
            runpy.run_path(startup, run_name="__main__")
            return
    print("triage: cannot find its files; use: source PATH/printers/triage_printers/startup/triage_startup.py")

_load_triage()
del _load_triage
end
