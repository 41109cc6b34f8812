# Static, as loading libraries is most of what a short program costs under emulation. The
# sanitizers cannot link that way.
executable('probe', 'probe.c', '../self.c', link_args: '-static', override_options: 'b_sanitize=none')

if have_slurm
  shared_module('witness', 'witness.c', name_prefix: '', dependencies: slurm)
endif

foreach sockets : ['2', '4']
  custom_target(
    output: sockets + '-sockets.xml',
    command: [find_program('../../differential/machine.py'), sockets],
    capture: true,
    env: {'PYTHONDONTWRITEBYTECODE': '1'},
    depend_files: ['../../fixtures/generate.py', '../../fixtures/hwloc_xml.py'],
    build_by_default: true,
  )
endforeach
