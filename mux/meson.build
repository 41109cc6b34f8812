# libbind/runtimes/alias.h says why the multiplexer and the guard go by the name of glibc's libanl.
preload_alias = 'libanl.so.1'
# Before glibc 2.34, a program that does use libanl needs the real one's functions too.
alias_link_args = cc.has_function('getaddrinfo_a') ? [] : ['-Wl,--auxiliary=/$LIB/' + preload_alias]

libfabric_headers = dependency('libfabric', required: get_option('mux')).partial_dependency(
  compile_args: true,
  includes: true,
)
have_mux = libfabric_headers.found() and cc.has_header('psm2.h', required: get_option('mux'))
if not have_mux
  subdir_done()
endif

mux_sources = files(
  'av.c',
  'connection.c',
  'cq.c',
  'domain.c',
  'endpoint.c',
  'fabric.c',
  'flows.c',
  'interpose.c',
  'mr.c',
  'peer.c',
  'psm.c',
  'refuse.c',
  'resolve.c',
  'rma.c',
  'segment.c',
  'startup.c',
  'transfer.c',
  'unit.c',
)
mux_map = meson.current_source_dir() / 'libbind-mux.map'
mux_build = {
  'dependencies': [libfabric_headers, threads, cc.find_library('dl')],
  'gnu_symbol_visibility': 'hidden',
  'link_args': ['-Wl,--version-script=' + mux_map, '-Wl,-z,nodelete', alias_link_args],
  'link_depends': mux_map,
}

mux = shared_library(
  'bind-mux',
  mux_sources,
  kwargs: mux_build,
  # It is preloaded into programs that have no sanitizer runtime, and LTO loses .symver.
  override_options: ['b_sanitize=none', 'b_lto=false'],
  install: true,
  install_dir: get_option('libdir') / 'libbind',
)

# The directory that streams=auto has the dynamic loader search, in the build tree too.
auto_dir = get_option('libdir') / 'libbind' / 'auto'
auto_build_dir = meson.current_build_dir() / 'auto'
install_symlink(preload_alias, pointing_to: '../libbind-mux.so', install_dir: auto_dir)
run_command('mkdir', '-p', auto_build_dir, check: true)
run_command('ln', '-sf', '../libbind-mux.so', auto_build_dir / preload_alias, check: true)
