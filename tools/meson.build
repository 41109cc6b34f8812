bind_policy = executable(
  'bind-policy',
  'arguments.c',
  'doctor-libraries.c',
  'doctor-plugin.c',
  'doctor.c',
  'exec.c',
  'job.c',
  'json.c',
  'launchers.c',
  'main.c',
  'plan.c',
  'process.c',
  'report.c',
  'show.c',
  'state.c',
  c_args: '-DPLUGIN_PATH="@0@"'.format(
    get_option('prefix') / get_option('libdir') / 'slurm' / 'bind_policy.so',
  ),
  dependencies: [
    libbind_static_dep,
    dependency('jansson', version: '>= 2.11'),
    cc.find_library('dl', required: false),
  ],
  install: true,
)

install_data(
  'bind-policy.bash',
  rename: 'bind-policy',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions',
)
