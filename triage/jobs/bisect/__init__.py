"""`triage bisect`: the questions, and the search that asks them."""
