node_support = static_library(
  'node-support',
  'fake-sysfs.c',
  'support.c',
  dependencies: [libbind_internal_dep, cmocka],
)

# Each program, and the functions that it stands between the library and.
node_tests = {
  'cache': ['dl_iterate_phdr', 'hwloc_topology_init'],
  'callers': [],
  'faults': ['calloc', 'free', 'malloc', 'open64', 'openat64', 'realloc', 'strdup', 'strndup'],
  'input': [],
  'live': [],
  'tables': [],
}
foreach name, functions : node_tests
  wraps = []
  foreach function : functions
    wraps += '-Wl,--wrap=' + function
  endforeach
  program = executable(
    name,
    name + '.c',
    c_args: fixtures_define,
    link_args: wraps,
    link_with: node_support,
    dependencies: [libbind_internal_dep, cmocka],
  )
  test('node-' + name, program, depends: fixtures)
endforeach
