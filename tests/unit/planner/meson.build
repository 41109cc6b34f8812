planner_support = static_library(
  'planner-support',
  'gpu-promises.c',
  'job-rules.c',
  'promises.c',
  'random-job.c',
  'random-node.c',
  'rules.c',
  'support.c',
  'view.c',
  c_args: fixtures_define,
  dependencies: [libbind_internal_dep, cmocka],
)

foreach name : ['claims', 'keep', 'place', 'policy', 'properties', 'sizes', 'variables']
  test(
    'planner-' + name,
    executable(
      'test-' + name,
      name + '.c',
      link_with: planner_support,
      dependencies: [libbind_internal_dep, cmocka],
    ),
    depends: fixtures,
  )
endforeach
