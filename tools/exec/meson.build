exec_sources = files('exec.c', 'job.c', 'launchers.c')
