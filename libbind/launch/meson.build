libbind_sources += files(
  'planner.c',
)
