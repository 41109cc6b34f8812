# tests/fuzz/run instruments a whole build. Any other build only compiles the targets.
fuzzing = '-fsanitize=fuzzer-no-link' in get_option('c_args')

fuzz_support = static_library(
  'fuzz-support',
  'fuzz.c',
  spank_pure_sources,
  c_args: fixtures_define,
  dependencies: libbind_internal_dep,
)

fuzzers = []
foreach name : ['cache', 'environment', 'plugin', 'policy', 'supply', 'topology']
  fuzzers += build_target(
    'fuzz-' + name,
    name + '.c',
    target_type: fuzzing ? 'executable' : 'static_library',
    include_directories: spank_include,
    link_with: fuzz_support,
    link_args: fuzzing ? ['-fsanitize=fuzzer'] : [],
    dependencies: libbind_internal_dep,
  )
endforeach
alias_target('fuzzers', fuzzers, fixtures)
