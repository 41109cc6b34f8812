bind_policy = executable(
  'bind-policy',
  'arguments.c',
  'exec.c',
  'json.c',
  'launchers.c',
  'main.c',
  'plan.c',
  'process.c',
  'report.c',
  'show.c',
  'state.c',
  dependencies: [libbind_static_dep, dependency('jansson', version: '>= 2.11')],
  install: true,
)

install_data(
  'bind-policy.bash',
  rename: 'bind-policy',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions',
)
