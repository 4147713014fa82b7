"""All that knows about LLDB."""
