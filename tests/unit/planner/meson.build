planner_support = static_library(
  'planner-support',
  'promises.c',
  'random_node.c',
  'support.c',
  c_args: '-DFIXTURE_DIR="@0@"'.format(fixtures_dir),
  dependencies: [libbind_internal_dep, cmocka],
)

foreach name : ['place', 'policy', 'properties', 'variables']
  test(
    'planner/' + name,
    executable(
      'test-' + name,
      'test_@0@.c'.format(name),
      link_with: planner_support,
      dependencies: [libbind_internal_dep, cmocka],
    ),
    depends: fixtures,
  )
endforeach
