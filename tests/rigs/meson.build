fakehfi = shared_module(
  'fakehfi',
  'fakehfi/device.c',
  'fakehfi/preload.c',
  'fakehfi/sdma.c',
  'fakehfi/tid.c',
  'fakehfi/unit.c',
  'fakehfi/wire.c',
  dependencies: cc.find_library('dl'),
  gnu_symbol_visibility: 'hidden',
  # It is preloaded into programs that have no sanitizer runtime.
  override_options: ['b_sanitize=none'],
)

executable(
  'hfi-switch',
  'fakehfi/unit.c',
  'fakehfi/wire.c',
  'switch/chip.c',
  'switch/fabric.c',
  'switch/flow.c',
  'switch/main.c',
)
