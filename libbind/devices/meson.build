libbind_sources += files(
  'adapter-merits.c',
  'adapter-variables.c',
  'adapters.c',
  'gpu-lists.c',
  'gpu-variables.c',
  'gpus.c',
  'vendors.c',
)
