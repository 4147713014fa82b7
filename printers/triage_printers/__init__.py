"""Pretty printers and commands for GDB, rocgdb and LLDB. Standard library only.

The names exported here are all that a printer of your own needs.
"""

from triage_printers.display import Children, Display
from triage_printers.registry import printer
from triage_printers.values import Value

__all__ = ["Children", "Display", "Value", "printer"]
