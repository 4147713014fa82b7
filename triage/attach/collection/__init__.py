"""Collects what goes in an attachment: the logs, a run of the command, its stacks and the environment."""
