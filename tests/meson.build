cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif
# cmocka 2 deprecates assertions for which cmocka 1 has no other name.
cmocka = declare_dependency(
  dependencies: cmocka,
  compile_args: '-DCMOCKA_DISABLE_DEPRECATION_WARNINGS',
)

subdir('fixtures')
subdir('rigs')
subdir('programs')
subdir('unit')
subdir('mux')
subdir('fuzz')
subdir('faults')
subdir('bench')
subdir('bench/planner')
