doctor_sources = files('doctor.c', 'libraries.c', 'plugin.c', 'plugstack.c')
