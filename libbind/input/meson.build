libbind_sources += files(
  'environment.c',
  'policy/nearest.c',
  'policy/parse.c',
  'policy/policy.c',
  'policy/words.c',
  'site.c',
  'step.c',
)
subdir('node')
subdir('caller')
