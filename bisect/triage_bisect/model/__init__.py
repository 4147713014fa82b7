"""Plain data: how to build, and what is recorded about a build."""
