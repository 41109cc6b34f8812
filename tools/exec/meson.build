exec_sources = files('exec.c')

# It is preloaded into a program that has no sanitizer's runtime.
shared_module(
  'bind-hydra',
  'hydra-hook.c',
  dependencies: cc.find_library('dl', required: false),
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: get_option('libdir') / 'libbind',
)
