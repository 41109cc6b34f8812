foreach name, sources : {'applying': [], 'planning': ['launch.c']}
  program = executable(
    name,
    name + '.c',
    sources,
    'allocations.c',
    'inject.c',
    'system-calls.c',
    c_args: fixtures_define,
    include_directories: include_directories('../unit/node'),
    link_with: node_support,
    dependencies: [libbind_internal_dep, cmocka, threads],
  )
  test('faults-' + name, program, depends: fixtures, timeout: 120)
endforeach

# For tests/integration/robust/soak.bats.
shared_module('fork-guard', 'fork-guard.c', dependencies: threads)
