# The Flux shell plugin.
