"""Plain data that passes between readers, the comparison and renderers."""
