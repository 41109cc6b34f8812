libbind_sources += files(
  'memory.c',
)
subdir('cpus')
subdir('devices')
subdir('fabric')
