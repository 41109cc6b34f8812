libbind_sources += files(
  'adapter-merits.c',
  'adapters.c',
)
