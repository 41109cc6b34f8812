libbind_sources += files(
  'adapter-variables.c',
  'gpu-choice.c',
  'gpu-lists.c',
  'gpu-table.c',
  'gpu-variables.c',
  'vendors.c',
)
