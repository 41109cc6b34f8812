executable('where', 'where.c', 'self.c')
executable('pages', 'pages.c', 'self.c', dependencies: numa)

if have_slurm
  shared_module('unbindable', 'unbindable.c', name_prefix: '', dependencies: slurm)
endif

steps_pmi2 = cc.find_library('pmi2', has_headers: 'slurm/pmi2.h', required: false)
if steps_pmi2.found()
  executable('pmi2-where', 'pmi2-where.c', 'self.c', dependencies: steps_pmi2)
endif

steps_mpi = dependency('ompi-c', required: false, include_type: 'system')
if steps_mpi.found()
  executable('mpi-where', 'mpi-where.c', 'self.c', dependencies: steps_mpi)
endif
