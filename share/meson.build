# The guard, which is loaded into tasks that share a context.
if host_machine.cpu_family() != 'x86_64'
  subdir_done()
endif

guard_dir = get_option('libdir') / 'libbind' / 'share'
guard_map = meson.current_source_dir() / 'libbind-share.map'
# A task can have only one library under the alias, so the guard brings in the multiplexer where
# that lies beside it. An auxiliary library that is not there is missed in silence.
guard_link_args = [
  '-Wl,--version-script=' + guard_map,
  '-Wl,--auxiliary=$ORIGIN/libbind-mux-auto.so',
  # Every sharer loads it, and two segments are mapped sooner than four.
  '-Wl,-z,noseparate-code',
  alias_link_args,
]

guard = shared_library(
  'bind-share',
  'interpose.c',
  'opening.c',
  'page.c',
  'psm2.c',
  'receiver.c',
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
guard_build_dir = meson.project_build_root() / 'mux' / 'share'
run_command('rm', '-rf', guard_build_dir, check: true)
run_command('mkdir', '-p', guard_build_dir, check: true)
foreach name : ['libbind-share.so', preload_alias]
  run_command('ln', '-s', guard.full_path(), guard_build_dir / name, check: true)
endforeach

# Under streams=auto, sharers search a directory that has both.
if have_mux
  run_command('mkdir', '-p', auto_build_dir / 'share', check: true)
  links = {
    preload_alias: '../../share/libbind-share.so',
    'libbind-mux-auto.so': '../../libbind-mux.so',
  }
  foreach name, target : links
    install_symlink(name, pointing_to: target, install_dir: auto_dir / 'share')
    run_command('ln', '-sf', target, auto_build_dir / 'share' / name, check: true)
  endforeach
endif
