"""`triage bisect`: asks a question of each commit that the driver's search chooses."""
