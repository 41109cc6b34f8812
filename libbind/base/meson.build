libbind_sources += files(
  'error.c',
  'notes.c',
  'set.c',
  'spelling.c',
  'strings.c',
  'text.c',
)
spelling_sources = files('spelling.c')
