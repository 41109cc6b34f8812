if not have_mux
  subdir_done()
endif

# These are run by tests/integration/mux, which gives them a stand-in unit and a /dev/shm.
mux_stream = declare_dependency(
  sources: files('../programs/stream.c'),
  include_directories: include_directories('.', '../programs'),
  dependencies: test_libfabric,
)
unsanitized = ['b_sanitize=none']

executable('mux-writer', 'writer.c', dependencies: mux_stream, override_options: unsanitized)

mux_test_sources = files(
  '../rigs/fakehfi/unit.c',
  '../rigs/fakehfi/wire.c',
  'calls.c',
  'costs.c',
  'faults.c',
  'harness.c',
  'others.c',
  'queues.c',
  'remote.c',
  'storm.c',
  'threads.c',
  'units.c',
)
variants = {'': 'none', '-asan': 'address,undefined', '-tsan': 'thread'}

# Linked ahead of libfabric, so that the writers they start do without the multiplexer.
foreach suffix, sanitizer : variants
  options = ['b_sanitize=' + sanitizer, 'b_lundef=false', 'b_lto=false']
  under_test = mux
  if suffix != ''
    options += 'optimization=1'
    under_test = shared_library(
      'bind-mux' + suffix,
      mux_sources,
      kwargs: mux_build,
      override_options: options,
      build_by_default: false,
    )
  endif
  executable(
    'mux-tests' + suffix,
    mux_test_sources,
    link_with: under_test,
    dependencies: [mux_stream, cmocka, threads, cc.find_library('dl')],
    override_options: options,
    build_by_default: suffix == '',
  )
endforeach

# For Python to load, bringing libfabric with it.
shared_module(
  'endpoints',
  '../programs/endpoints.c',
  dependencies: mux_stream,
  override_options: unsanitized,
)

# Debian keeps ADIOSConfig.h for each flavour apart.
adios2_library = cc.find_library('adios2_serial_c', required: false)
if adios2_library.found()
  adios2 = declare_dependency(
    compile_args: ['-isystem', '/usr/include/adios2/build/serial'],
    dependencies: adios2_library,
  )
  executable('sst', 'sst.c', dependencies: adios2)
  shared_module('sst', 'sst.c', dependencies: adios2)
  executable(
    'sst-mpi',
    'sst.c',
    c_args: '-DWITH_MPI',
    dependencies: [adios2, dependency('ompi-c', include_type: 'system')],
  )
endif
