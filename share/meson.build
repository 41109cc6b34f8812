# The guard, which is loaded into tasks that share a context.
if host_machine.cpu_family() != 'x86_64'
  subdir_done()
endif

guard_dir = get_option('libdir') / 'libbind' / 'share'
guard_map = meson.current_source_dir() / 'libbind-share.map'
# An auxiliary library is loaded if it is found, as this one is under streams=auto, and missed in
# silence if not.
guard_link_args = [
  '-Wl,--version-script=' + guard_map,
  '-Wl,--auxiliary=' + mux_second_alias,
  alias_link_args,
]

guard = shared_library(
  'bind-share',
  'interpose.c',
  'opening.c',
  'page.c',
  'psm2.c',
  dependencies: [threads, cc.find_library('dl')],
  gnu_symbol_visibility: 'hidden',
  link_args: guard_link_args,
  link_depends: guard_map,
  # It is preloaded into programs that have no sanitizer runtime.
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: guard_dir,
)
install_symlink(preload_alias, pointing_to: 'libbind-share.so', install_dir: guard_dir)

# The guard's directory is beside the multiplexer, in the build tree too.
run_command('ln', '-sf', 'libbind-share.so', meson.current_build_dir() / preload_alias, check: true)
run_command('ln', '-sfT', '../share', meson.project_build_root() / 'mux' / 'share', check: true)
