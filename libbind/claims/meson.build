libbind_sources += files(
  'claims.c',
  'entries.c',
  'format.c',
  'holders.c',
  'ledger.c',
)
