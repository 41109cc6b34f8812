libbind_sources += files(
  'adapter-merits.c',
  'adapter-variables.c',
  'adapters.c',
  'gpu-lists.c',
  'gpu-variables.c',
  'gpus.c',
  'vendors.c',
)
libbind_sources += files(
  '../place/gpu-notes.c',
  '../place/gpu-seating.c',
  '../place/match.c',
  '../place/towards.c',
  '../render/svg-layout.c',
  '../render/svg-seats.c',
  '../render/svg.c',
)
