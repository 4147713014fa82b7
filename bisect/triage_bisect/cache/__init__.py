"""The cache folder, with the workspaces that builds run in and the builds of the current run."""
