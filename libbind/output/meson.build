libbind_sources += files(
  'apply.c',
  'findings.c',
  'json.c',
  'queries.c',
  'svg-layout.c',
  'svg-seats.c',
  'svg.c',
  'table.c',
)
