"""Joins the files of one compilation, such as a kernel's IR and its assembly, into one kernel."""
