records_sources = files('command.c', 'history.c', 'reader.c', 'steps.c', 'summary.c')
