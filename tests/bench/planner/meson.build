executable('bench-planner', 'bench.c', dependencies: libbind_static_dep)
