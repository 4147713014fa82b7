"""Shrinks a text while a test still holds: with the field's own reducers, or by delta debugging."""
