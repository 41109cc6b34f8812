# Another project that builds libbind as its subproject. library.bats lays it out.
project('launcher', 'c')

libbind = dependency('libbind', fallback: 'libbind')

executable('launch', 'launch.c', c_args: '-D_GNU_SOURCE', dependencies: libbind)
executable('threads', 'threads.c', dependencies: [libbind, dependency('cmocka')])
