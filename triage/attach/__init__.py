"""Makes the attachment for an issue: a redacted zip, and the text to paste beside it."""
