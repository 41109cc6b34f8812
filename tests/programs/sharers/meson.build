if test_libfabric.found()
  executable('talk', 'talk.c', dependencies: test_libfabric)
  # For dlopen(), which keeps a library's own libraries out of the program's sight.
  shared_module('talk', 'talk.c', name_prefix: '', dependencies: test_libfabric)
endif
executable('misfit', 'misfit.c', dependencies: threads)
shared_module('untimely', 'untimely.c', dependencies: [threads, cc.find_library('dl')])
executable('resolve', 'resolve.c', link_args: ['-Wl,--no-as-needed', '-lanl'])
executable('sanitized', '../where.c', '../self.c', override_options: 'b_sanitize=address')
