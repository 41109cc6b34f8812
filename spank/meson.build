# These make no call to Slurm, so the unit tests and the fuzzers can link them.
spank_pure_sources = files('allocation.c', 'exchange.c', 'mpibind.c', 'numbers.c')
spank_include = include_directories('.')

# Not every installation of Slurm has a pkg-config file.
slurm = dependency('slurm', required: false).partial_dependency(compile_args: true)
have_slurm = cc.has_header('slurm/spank.h', dependencies: slurm, required: get_option('slurm'))
if not have_slurm
  subdir_done()
endif

slurm_number = cc.compute_int(
  'SLURM_VERSION_NUMBER',
  prefix: '#include <slurm/slurm_version.h>',
  dependencies: slurm,
)
slurm_month = slurm_number / 256 % 256
slurm_release = '@0@.@1@@2@'.format(slurm_number / 65536, slurm_month / 10, slurm_month % 10)

spank_version_script = meson.current_source_dir() / 'bind_policy.map'
bind_policy_plugin = shared_module(
  'bind_policy',
  spank_pure_sources,
  'conf.c',
  'controller.c',
  'cpus.c',
  'decide.c',
  'gpus.c',
  'job.c',
  'options.c',
  'plugin.c',
  'record.c',
  'request.c',
  'slurmstepd.c',
  'srun.c',
  'step.c',
  'submit.c',
  'task.c',
  c_args: '-DSLURM_RELEASE="@0@"'.format(slurm_release),
  name_prefix: '',
  dependencies: [libbind_internal_dep, slurm],
  link_args: [
    # Root's process gets only what the plugin calls: nothing that draws, or starts a program.
    '-Wl,--gc-sections',
    # Whatever the packager's flags: srun may find a user's older hwloc, and doctor has no Slurm.
    '-Wl,-z,lazy',
    '-Wl,--version-script=' + spank_version_script,
  ],
  link_depends: spank_version_script,
  install: true,
  install_dir: get_option('libdir') / 'slurm',
)
