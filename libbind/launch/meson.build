libbind_sources += files(
  'launch.c',
  'layers.c',
  'ledger-plan.c',
  'messages.c',
  'mpirun.c',
  'own-state.c',
  'planner.c',
  'record.c',
  'self.c',
)
