"""Python imports this at start-up. Every Python must be able to parse it."""

import sys

OLDEST = (3, 8)

if __name__ == "sitecustomize" and sys.version_info >= OLDEST:
    __import__("triage_shim.startup").startup.start()
