open_mpi = dependency('ompi-c', required: get_option('tests'), include_type: 'system')
if open_mpi.found()
  foreach name : ['intercomm', 'ring', 'windows', 'write']
    executable(name, name + '.c', 'main.c', dependencies: open_mpi)
  endforeach
endif
