"""For each compiler, how to run a failed job again and how to get its input at each stage."""
