fixtures_dir = meson.project_build_root() / 'tests' / 'fixtures'
fixtures = custom_target(
  output: 'fixtures.stamp',
  command: [find_program('../../fixtures/generate.py'), fixtures_dir, '@OUTPUT@'],
  env: {'PYTHONDONTWRITEBYTECODE': '1'},
  depend_files: '../../fixtures/hwloc_xml.py',
  build_by_default: true,
)
