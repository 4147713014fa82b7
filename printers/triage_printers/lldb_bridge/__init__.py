"""Connects the printers and the commands to LLDB."""
