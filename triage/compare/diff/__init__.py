"""Makes the text diff of one kernel at one stage."""
