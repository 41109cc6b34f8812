flux = dependency('flux-core', required: false, include_type: 'system')
if get_option('flux') and flux.found()
  # Not in the shell's own folder, all of which Flux loads: bind-policy.lua turns it on.
  flux_directory = get_option('prefix') / get_option('libdir') / 'libbind' / 'flux'
  flux_map = meson.current_source_dir() / 'bind-policy.map'
  shared_module(
    'bind-policy',
    'plugin.c',
    name_prefix: '',
    link_args: '-Wl,--version-script=' + flux_map,
    link_depends: flux_map,
    dependencies: [libbind_static_dep, flux, dependency('jansson')],
    install: true,
    install_dir: flux_directory,
  )
  configure_file(
    input: 'bind-policy.lua.in',
    output: 'bind-policy.lua',
    configuration: {'PLUGIN': flux_directory / 'bind-policy.so'},
    install_dir: flux_directory,
  )
endif
