"""Searches a log for trigger words, and hands each line that holds one to a producer or to the safety net."""
