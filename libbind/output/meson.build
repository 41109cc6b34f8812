libbind_sources += files(
  'apply.c',
  'svg-layout.c',
  'svg-seats.c',
  'svg.c',
  'table.c',
)
