"""Tells a real change in a timing or a failure rate from noise. Nothing here knows git or builds."""
