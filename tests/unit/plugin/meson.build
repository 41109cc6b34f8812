plugin_pure = static_library('plugin-pure', spank_pure_sources, dependencies: libbind_internal_dep)

foreach name : ['allocation', 'exchange', 'mpibind', 'numbers']
  test(
    'plugin-' + name,
    executable(
      name,
      name + '.c',
      include_directories: spank_include,
      link_with: plugin_pure,
      dependencies: [cmocka, libbind_internal_dep],
    ),
  )
endforeach
