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
  'link_args': ['-Wl,--version-script=' + mux_map, '-Wl,-z,nodelete'],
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
