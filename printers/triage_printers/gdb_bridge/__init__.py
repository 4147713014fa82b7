"""Connects the printers and the commands to GDB and rocgdb."""
