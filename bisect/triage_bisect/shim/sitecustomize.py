"""Python imports this at start-up. Every Python must be able to parse it."""

import sys

OLDEST = (3, 8)

if __name__ == "sitecustomize" and sys.version_info >= OLDEST:
    # The shim's folder is private, and compiling it anew would slow every process down.
    users_choice, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    startup = __import__("triage_shim.startup").startup
    sys.dont_write_bytecode = users_choice
    startup.start()
