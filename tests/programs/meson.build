test_libfabric = dependency('libfabric', required: get_option('tests'))
if test_libfabric.found()
  executable('endpoints', 'endpoints.c', 'stream.c', dependencies: test_libfabric)
endif
executable('where', 'where.c', 'self.c')
executable('pages', 'pages.c', 'self.c', dependencies: numa)

if have_slurm
  foreach name : ['mishaps', 'unbindable']
    shared_module(name, name + '.c', name_prefix: '', dependencies: slurm)
  endforeach
endif

steps_pmi2 = cc.find_library('pmi2', has_headers: 'slurm/pmi2.h', required: false)
if steps_pmi2.found()
  executable('pmi2-where', 'pmi2-where.c', 'self.c', dependencies: steps_pmi2)
endif

steps_mpi = dependency('ompi-c', required: false, include_type: 'system')
if steps_mpi.found()
  executable('mpi-where', 'mpi-where.c', 'self.c', dependencies: steps_mpi)
endif

open_mpi = dependency('ompi-c', required: get_option('tests'), include_type: 'system')
if open_mpi.found()
  foreach name : ['intercomm', 'ring', 'windows', 'write']
    executable(name, name + '.c', 'mpi-main.c', dependencies: open_mpi)
  endforeach
endif

test_psm2 = cc.find_library('psm2', has_headers: 'psm2.h', required: get_option('tests'))
if test_psm2.found()
  executable('open-context', 'open-context.c', dependencies: test_psm2)
endif

foreach folder : ['audit', 'differential', 'launchers', 'sharers', 'wire']
  subdir(folder)
endforeach
