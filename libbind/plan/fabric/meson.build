libbind_sources += files(
  'advice.c',
  'assign.c',
  'budget.c',
  'fabric.c',
  'holdings.c',
  'key.c',
  'notes.c',
  'supply.c',
)
