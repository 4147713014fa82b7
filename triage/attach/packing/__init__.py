"""Puts reports, logs and files in the zip, redacted and cut to fit its size limit."""
