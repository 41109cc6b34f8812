cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

subdir('fixtures')
subdir('rigs')
subdir('programs')
subdir('unit')
subdir('mux')
subdir('fuzz')
subdir('faults')
subdir('bench')
subdir('bench/planner')
