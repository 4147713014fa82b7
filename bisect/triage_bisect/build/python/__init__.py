"""Follows the Python processes of a build, through the shim that runs inside them."""
