libbind_sources += files(
  'claims.c',
  'entries.c',
  'holders.c',
  'ledger.c',
  'record.c',
)
