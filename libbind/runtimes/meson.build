libbind_sources += files(
  'mca-files.c',
  'mux.c',
  'openmp.c',
  'openmpi.c',
  'opx.c',
  'psm2.c',
  'runtimes.c',
  'sharers.c',
  'tcp.c',
  'variables.c',
)
subdir('devices')
