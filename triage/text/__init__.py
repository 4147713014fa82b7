"""The one place for decoding bytes, removing terminal escapes, and counting things in English."""
