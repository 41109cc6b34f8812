if have_mux
  executable('mux-reader', 'mux-reader.c', dependencies: mux_stream, override_options: unsanitized)
endif
