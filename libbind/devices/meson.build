libbind_sources += files(
  'adapter-variables.c',
  'adapters.c',
  'gpu-lists.c',
  'gpu-variables.c',
  'gpus.c',
  'vendors.c',
)
libbind_sources += files(
  '../render/svg-layout.c',
  '../render/svg-seats.c',
  '../render/svg.c',
)
