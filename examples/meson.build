executable('launch', 'launch.c', dependencies: libbind_dep)
