project(
  'libbind',
  'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments(
    '-Wshadow',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wstrict-prototypes',
    '-Wvla',
  ),
  language: 'c',
)

threads = dependency('threads')

subdir('libbind')
subdir('mux')
subdir('share')
subdir('spank')
subdir('tools')
subdir('contrib/flux')
subdir('examples')
subdir('man')
subdir('tests')
