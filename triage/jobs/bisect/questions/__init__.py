"""The questions that a bisection can ask about each commit."""
