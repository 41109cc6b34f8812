scdoc = find_program('scdoc', native: true, required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif
awk = find_program('awk', native: true)

foreach page : [
  'bind-policy.1',
  'bind-policy.7',
  'libbind.3',
  'bind_policy.8',
]
  untidy = custom_target(
    input: page + '.scd',
    output: page + '.roff',
    command: scdoc,
    feed: true,
    capture: true,
  )
  custom_target(
    input: ['tidy.awk', untidy],
    output: page,
    command: [awk, '-f', '@INPUT0@', '@INPUT1@'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[1],
  )
endforeach
