#!/usr/bin/env bats
# The Python package, from the sources. wheel.bats has the wheel.

load ../helpers
load ../command/ranks
load python

setup() {
    (($(hwloc-calc --number-of core all) > 1)) || skip 'this machine has one core'
    cd "$BATS_TEST_TMPDIR" || return
    export TMPDIR=$BATS_TEST_TMPDIR BUILD_DIR
    use_package_in_place
}

@test "plans are the command's" {
    "$PYTHON" "$BATS_TEST_DIRNAME/python_tests.py" Planning
}

@test "a process and the workers of a pool bind themselves" {
    "$PYTHON" "$BATS_TEST_DIRNAME/python_tests.py" Binding
}

@test "ranks take their numbers from the launcher, even once a plan has renumbered them" {
    need_command mpirun.mpich
    script='import libbind, os, sys; libbind.bind(); os.execvp(sys.argv[1], sys.argv[1:])'
    run mpirun.mpich -n "$MANY" "$PYTHON" -c "$script" "${MASK[@]}"
    assert_even "$MANY"
    make_units 2 2
    run mpirun.mpich -n 6 bind-policy exec -- "$PYTHON" -c \
        'import libbind, os; os.write(1, b"task %d\n" % libbind.bind().task)'
    assert_equal "$(sort <<< "$output" | xargs)" "$(echo task\ {0..5})"
}

@test "a plan's warning is Python's" {
    make_units 1
    run "$PYTHON" -W error -c 'import libbind; libbind.bind(rank=0, tasks=40)'
    assert_failure
    assert_count 1 '^RuntimeWarning: .*context'
}

@test "the package's constants are the header's" {
    "$PYTHON" - > check.c << 'END'
from libbind import _library
print("#include <libbind.h>")
for name in filter(str.isupper, vars(_library).keys() - {"POINTER"}):
    print(f'_Static_assert(LIBBIND_{name} == {getattr(_library, name)}, "{name}");')
END
    grep -q VERDICT_REFUSE check.c
    cc -fsyntax-only -I "$SOURCE_DIR/include" check.c
}
