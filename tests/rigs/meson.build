fakehfi = shared_module(
  'fakehfi',
  'fakehfi/device.c',
  'fakehfi/preload.c',
  'fakehfi/unit.c',
  dependencies: cc.find_library('dl'),
  gnu_symbol_visibility: 'hidden',
  # It is preloaded into programs that have no sanitizer runtime.
  override_options: ['b_sanitize=none'],
)
