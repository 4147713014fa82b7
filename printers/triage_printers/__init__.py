"""Pretty printers and commands for GDB, rocgdb and LLDB. Standard library only."""
