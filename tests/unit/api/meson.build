# These see only the public header and the shared library, as a launcher does.
foreach name, sources : {
  'fork': ['fork.c', 'allocations.c'],
  'launch': ['launch.c'],
  'threads': ['threads.c'],
}
  test('api-' + name, executable(name, sources, dependencies: [libbind_dep, cmocka, threads]))
endforeach
test(
  'api-records',
  executable('records', 'records.c', dependencies: [libbind_dep, cmocka, dependency('jansson')]),
)
