fixtures_dir = meson.project_build_root() / 'tests' / 'fixtures'
fixtures = custom_target(
  output: 'fixtures.stamp',
  command: [find_program('../../fixtures/generate.py'), fixtures_dir, '@OUTPUT@'],
  env: {'PYTHONDONTWRITEBYTECODE': '1'},
  depend_files: '../../fixtures/hwloc_xml.py',
  build_by_default: true,
)

fixtures_define = '-DFIXTURES_DIR="@0@"'.format(fixtures_dir)
node_support = static_library(
  'node-support',
  'fake-sysfs.c',
  'support.c',
  dependencies: [libbind_internal_dep, cmocka],
)

# Each program, and the functions that it stands between the library and.
node_tests = {
  'cache': ['hwloc_topology_init'],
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
