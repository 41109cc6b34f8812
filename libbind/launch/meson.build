libbind_sources += files(
  'launch.c',
  'layers.c',
  'ledger-plan.c',
  'messages.c',
  'mpirun.c',
  'planner.c',
  'record.c',
)
