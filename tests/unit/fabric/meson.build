fabric_support = static_library('fabric-support', 'support.c', dependencies: [libbind_internal_dep, cmocka])
foreach name : ['advice', 'budget', 'ledger', 'promises', 'record', 'routes', 'settings']
  test(
    'fabric-' + name,
    executable(name, name + '.c', link_with: fabric_support, dependencies: [libbind_internal_dep, cmocka]),
    depends: fixtures,
    env: {'TOPOLOGY': fixtures_dir / 'dual-opa.xml'},
  )
endforeach

# For tests/integration/fabric/mixes.bats.
test_psm2 = cc.find_library('psm2', has_headers: 'psm2.h', required: get_option('tests'))
if test_psm2.found()
  executable('open-context', 'open-context.c', dependencies: test_psm2)
  executable('mixes', 'mixes.c', link_with: fabric_support, dependencies: [libbind_internal_dep, cmocka])
endif
