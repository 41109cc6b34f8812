audit_openmp = dependency('openmp', required: get_option('tests'))
if audit_openmp.found()
  executable('work', 'work.c', dependencies: [audit_openmp, threads])
endif
if audit_openmp.found() and open_mpi.found()
  executable(
    'mpi-work',
    'work.c',
    c_args: '-DWITH_MPI',
    dependencies: [audit_openmp, open_mpi, threads],
  )
endif
