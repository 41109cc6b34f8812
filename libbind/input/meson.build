libbind_sources += files(
  'environment.c',
  'policy/parse.c',
  'policy/policy.c',
  'policy/refusals.c',
  'policy/words.c',
  'site.c',
  'step.c',
)
subdir('node')
subdir('caller')
