hwloc = dependency('hwloc', version: '>= 2.2')
numa = dependency('numa')
zlib = [dependency('zlib').partial_dependency(compile_args: true), cc.find_library('dl')]

public_include = include_directories('../include')
private_include = include_directories('.')
mux_path = get_option('prefix') / get_option('libdir') / 'libbind' / 'libbind-mux.so'

# In the order of the flow. A folder includes only from those before it.
libbind_sources = []
foreach folder : ['base', 'input', 'claims', 'plan', 'runtimes', 'output', 'launch']
  subdir(folder)
endforeach

# With every name visible, for the unit tests and the fuzzers.
libbind_internal = static_library(
  'bind-internal',
  libbind_sources,
  c_args: [
    '-ffunction-sections',
    '-DLIBBIND_VERSION="@0@"'.format(meson.project_version()),
    '-DLIBBIND_COMMAND_PATH="@0@"'.format(get_option('prefix') / get_option('bindir') / 'bind-policy'),
    '-DLIBBIND_HYDRA_HOOK_PATH="@0@"'.format(get_option('prefix') / get_option('libdir') / 'libbind' / 'libbind-hydra.so'),
    '-DLIBBIND_MUX_PATH="@0@"'.format(mux_path),
  ],
  include_directories: [public_include, private_include],
  dependencies: [hwloc, numa, zlib],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
libbind_internal_dep = declare_dependency(
  link_with: libbind_internal,
  include_directories: [public_include, private_include],
  dependencies: [hwloc, numa, zlib],
)

version_script = meson.current_source_dir() / 'libbind.map'
libbind_shared = shared_library(
  'bind',
  link_whole: libbind_internal,
  link_args: '-Wl,--version-script=' + version_script,
  link_depends: version_script,
  dependencies: [hwloc, numa, zlib],
  version: meson.project_version(),
  soversion: 0,
  install: true,
)

# Hidden names still clash in a static link, so the archive holds one object with them made local.
libbind_joined = custom_target(
  input: libbind_internal,
  output: 'joined.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@', '-Wl,--whole-archive', '@INPUT@'],
)
libbind_object = custom_target(
  input: libbind_joined,
  output: 'libbind.o',
  command: [find_program('objcopy'), '--localize-hidden', '@INPUT@', '@OUTPUT@'],
)
libbind_static = static_library('bind', libbind_object, pic: true, install: true)

libbind_dep = declare_dependency(link_with: libbind_shared, include_directories: public_include)
libbind_static_dep = declare_dependency(
  link_with: libbind_static,
  include_directories: public_include,
  dependencies: [hwloc, numa, zlib],
)
meson.override_dependency('libbind', libbind_dep)

install_headers('../include/libbind.h')
import('pkgconfig').generate(
  libbind_shared,
  name: 'libbind',
  filebase: 'libbind',
  # Requires.private would ask for hwloc's own private libraries, which its package does not bring.
  libraries_private: ['-lhwloc', '-lnuma', '-ldl'],
  description: 'CPU, memory, GPU, adapter and fabric context binding for the tasks of a job step',
)
