"""Searches a history for the commit that changed something, on this machine or on a cluster."""
