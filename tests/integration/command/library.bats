#!/usr/bin/env bats
# libbind as another launcher's author meets it: installed, or as a meson subproject.
# shellcheck disable=SC2046 # pkg-config prints several words

load ../helpers
load ranks

API=$SOURCE_DIR/tests/unit/api
EXAMPLE=$SOURCE_DIR/examples/launch.c

setup_file() {
    export STAGE=$BATS_FILE_TMPDIR/stage
    meson install -C "$BUILD_DIR" --no-rebuild --quiet --destdir "$STAGE"
    pc=$(find "$STAGE" -name libbind.pc)
    sed -i "s|^prefix=|&$STAGE|" "$pc"
    export PKG_CONFIG_PATH=${pc%/*} LIBDIR=${pc%/*/*}
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "the example binds its tasks, numbers them, and reports failures" {
    launch=$BUILD_DIR/examples/launch
    run "$launch" auto "$MANY" "${MASK[@]}"
    assert_even "$MANY"
    assert_equal "$("$launch" auto 3 printenv LAUNCH_RANK | sort | xargs)" '0 1 2'
    run "$launch" thread=2 2 true
    assert_failure
    assert_contains threads
    run "$launch" auto 2 false
    assert_failure
}

@test "the example nests, explains itself, and gives a sharing step a key of its own" {
    launch=$BUILD_DIR/examples/launch
    assert_equal "$("$launch" auto 1 "$launch" auto 2 printenv LAUNCH_RANK | sort | xargs)" '0 1'
    assert_equal "$("$launch" help 1 false)" "$(bind-policy plan help)"
    assert_equal "$("$launch" verbose 2 true 2>&1)" "$(bind-policy plan -n 2 verbose)"
    make_units 4
    run "$launch" auto 13 printenv FI_PSM2_UUID
    assert_count 13 "^${lines[0]}\$"
    [[ $("$launch" auto 13 printenv FI_PSM2_UUID) != "$output" ]]
}

@test "the example links with the installed shared library" {
    cc -D_GNU_SOURCE -o launch "$EXAMPLE" $(pkg-config --cflags --libs libbind)
    readelf --dynamic launch | grep -qF '[libbind.so.0]'
    run env "LD_LIBRARY_PATH=$LIBDIR" ./launch mem=bind 4 bind-policy show
    assert_count 4 mem=bind
}

@test "the example links with the installed static library" {
    flags=$(pkg-config --static --cflags --libs libbind)
    # shellcheck disable=SC2086
    cc -D_GNU_SOURCE -o launch "$EXAMPLE" ${flags/-lbind/-l:libbind.a}
    run readelf --dynamic launch
    refute_contains libbind
    run ./launch mem=bind 4 bind-policy show
    assert_count 4 mem=bind
}

@test "the manual's example compiles and runs" {
    sed -n '/^#include <libbind.h>/,/^}/p' "$SOURCE_DIR/man/libbind.3.scd" > example.c
    cc -Wall -Wextra -Werror -o example example.c $(pkg-config --cflags --libs libbind)
    run env "LD_LIBRARY_PATH=$LIBDIR" ./example
    assert_contains OMP_NUM_THREADS=1
}

@test "the header stands alone in C and C++" {
    printf '#include <libbind.h>\nint main(void) { return !*libbind_version(); }\n' > main
    for compiler in 'cc -x c -std=c99' 'cc -x c -std=c11' 'c++ -x c++ -std=c++11' 'c++ -x c++ -std=c++20'; do
        $compiler -pedantic -Wall -Wextra -Werror main $(pkg-config --cflags --libs libbind)
        LD_LIBRARY_PATH=$LIBDIR ./a.out
    done
}

@test "the ABI is the recorded one" {
    run diff "$API/abi.txt" <("$API/describe-abi" "$LIBDIR/libbind.so.0")
    ((status == 0)) ||
        fail 'Record an addition with describe-abi. A removal or a change needs a new soname.'
}

@test "all of release 0.1 is still there, and whatever is new has a later version" {
    run "$API/describe-abi" "$LIBDIR/libbind.so.0"
    assert_equal "$(grep -vxFf <(echo "$output") "$API/abi-0.1.txt")" ""
    assert_equal "$(grep -F @LIBBIND_0.1 <<< "$output")" "$(grep -F @ "$API/abi-0.1.txt")"
}

@test "both libraries define the header's functions and no other global name" {
    declared=$(grep -oP '\blibbind_\w+(?=\()' "$SOURCE_DIR/include/libbind.h" | sort -u)
    names() {
        nm --extern-only --defined-only "$@" | awk 'NF == 3 && $2 != "A" { print $3 }' | cut -d@ -f1 | sort
    }
    assert_equal "$(names --dynamic "$LIBDIR/libbind.so.0")" "$declared"
    assert_equal "$(names "$LIBDIR/libbind.a")" "$declared"
}

@test "as a meson subproject under ThreadSanitizer, it launches, and plans with no data race" {
    mkdir subprojects
    ln -s "$SOURCE_DIR" subprojects/libbind
    cp "$API/subproject/meson.build" "$API/threads.c" "$EXAMPLE" .
    meson setup --force-fallback-for=libbind -Db_sanitize=thread -Db_lundef=false build
    ninja -C build launch threads
    # ThreadSanitizer cannot start where the kernel randomises addresses widely.
    setarch -R build/threads
    run setarch -R build/launch mem=bind 4 bind-policy show
    assert_count 4 mem=bind
}

@test "the command, its completion and the manuals are installed" {
    run find "$STAGE" -type f
    for file in bin/bind-policy bash-completion/completions/bind-policy man1/bind-policy.1 \
        man3/libbind.3 man7/bind-policy.7 man8/bind_policy.8; do
        assert_count 1 "/$file\$"
    done
}
