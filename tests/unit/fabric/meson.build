fabric_support = static_library('fabric-support', 'support.c', dependencies: [libbind_internal_dep, cmocka])
foreach name : ['advice', 'budget', 'ledger', 'promises', 'record', 'rescue', 'routes', 'settings']
  test(
    'fabric-' + name,
    executable(name, name + '.c', link_with: fabric_support, dependencies: [libbind_internal_dep, cmocka]),
    depends: fixtures,
    env: {'TOPOLOGY': fixtures_dir / 'dual-opa.xml'},
  )
endforeach

# For tests/integration/fabric/mixes.bats.
if test_psm2.found()
  executable('mixes', 'mixes.c', link_with: fabric_support, dependencies: [libbind_internal_dep, cmocka])
endif
