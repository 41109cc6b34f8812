libbind_sources += files(
  'error.c',
  'set.c',
  'strings.c',
  'text.c',
)
