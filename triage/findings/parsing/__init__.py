"""The parsers that several producers share, such as those of stack traces and of quoted source code."""
