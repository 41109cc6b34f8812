foreach name : ['adapters', 'gpus', 'names', 'svg']
  test(
    'devices-' + name,
    executable(name, name + '.c', 'scene.c', dependencies: [cmocka, libbind_internal_dep]),
  )
endforeach
