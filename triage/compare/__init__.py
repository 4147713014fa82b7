"""Two snapshots to a comparison."""
