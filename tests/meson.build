cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

subdir('rigs')
subdir('programs')
subdir('steps')
subdir('mpi')
subdir('unit')
subdir('mux')
subdir('fuzz')
subdir('bench')
subdir('bench/planner')
