libbind_sources += files(
  'alias.c',
  'libfabric.c',
  'mca-files.c',
  'mpich.c',
  'mux.c',
  'openmp.c',
  'openmpi.c',
  'opx.c',
  'psm2.c',
  'runtimes.c',
  'sharers.c',
  'sos.c',
  'variables.c',
)
subdir('devices')
