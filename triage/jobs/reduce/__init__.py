"""`triage reduce`: makes reproducers of failing compiles and of regressions, shrinks them and checks them."""
