test_libfabric = dependency('libfabric', required: get_option('tests'))
if test_libfabric.found()
  executable('endpoints', 'endpoints.c', 'stream.c', dependencies: test_libfabric)
endif
