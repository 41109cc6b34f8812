bind_policy = executable(
  'bind-policy',
  'arguments.c',
  'json.c',
  'main.c',
  'plan.c',
  'report.c',
  'show.c',
  'state.c',
  dependencies: [libbind_static_dep, dependency('jansson', version: '>= 2.11')],
  build_by_default: false,
)
