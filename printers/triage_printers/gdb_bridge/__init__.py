"""All that knows about GDB and rocgdb."""
