libbind_sources += files('ledger-plan.c', 'planner.c')
