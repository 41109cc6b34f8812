ranks_sources = ['ranks.c', '../mpi-main.c', '../self.c']
if open_mpi.found()
  executable('open-mpi-ranks', ranks_sources, dependencies: open_mpi)
endif

# The Debian trees, in which only Slurm's tests run, have no MPICH.
mpich = dependency('mpich', required: false, include_type: 'system')
if mpich.found() and test_libfabric.found()
  executable(
    'mpich-ranks',
    ranks_sources,
    '../stream.c',
    c_args: '-DWITH_LIBFABRIC',
    dependencies: [mpich, test_libfabric],
  )
endif
