foreach folder : ['audit', 'doctor', 'exec', 'records']
  subdir(folder)
endforeach

bind_policy = executable(
  'bind-policy',
  exec_sources,
  audit_sources,
  doctor_sources,
  records_sources,
  spelling_sources,
  'allocate.c',
  'arguments.c',
  'findings.c',
  'job-id.c',
  'main.c',
  'plan.c',
  'process.c',
  'report.c',
  'show.c',
  'state.c',
  'table.c',
  'values.c',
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
