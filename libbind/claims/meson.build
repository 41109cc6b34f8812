libbind_sources += files(
  'claims.c',
  'ledger.c',
  'record.c',
)
