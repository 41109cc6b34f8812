libbind_sources += files('binding.c', 'caller.c', 'cpus.c', 'gpus.c', 'launchers.c', 'process.c')
