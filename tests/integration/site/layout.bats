# The library's layout, as docs/architecture.md gives it.

load ../helpers

FLOW=(base input claims plan runtimes output launch)

@test "a folder includes only from itself and those before it" {
    local later
    cd "$SOURCE_DIR/libbind"
    assert_equal "$(printf '%s\n' */ | tr -d / | sort)" "$(printf '%s\n' "${FLOW[@]}" | sort)"
    for ((i = 0; i < ${#FLOW[@]}; i++)); do
        later=$(printf '|%s' "${FLOW[@]:i+1}")
        assert_equal "$(grep -rE "#include \"(\.\.${later%|})/" "${FLOW[i]}")" ""
    done
}

# reached OBJECT... prints the functions outside the library that these objects' functions can come
# to call. The linker follows the calls through every folder, and drops the rest.
reached() {
    local roots
    mapfile -t roots < <(nm --defined-only --extern-only "$@" | awk '$2 == "T" { print "-u" $3 }')
    ld -r --gc-sections "${roots[@]}" -o "$BATS_TEST_TMPDIR/reached.o" "$BUILD_DIR/libbind/libbind-internal.a"
    comm -12 <(nm --undefined-only "$BATS_TEST_TMPDIR/reached.o" | awk '{ print $2 }' | sort -u) \
        <(objdump --reloc "$BATS_TEST_TMPDIR/reached.o" | awk '{ sub(/[-+]0x.*/, "", $3); print $3 }' | sort -u)
}

@test "nothing that plan/ can come to call does I/O" {
    local objects=$BUILD_DIR/libbind/libbind-internal.a.p
    local pure='(__)?((mem|str|qsort|v?sn?printf|popcount|ctype_|stack_chk|(c|m|re)alloc).*|free|bsearch|fnmatch)'
    run reached "$objects"/plan_*.o
    assert_contains calloc
    assert_equal "$(grep -vxE "$pure" <<< "$output")" ""
    run reached "$objects"/claims_*.o
    assert_contains openat
}

# Each library in slurmstepd slows the start of every task.
@test "the plugin brings no library into slurmstepd but hwloc and libnuma" {
    run readelf --dynamic "$PLUGIN"
    assert_equal "$(grep -oP 'Shared library: \[\K[^.]*' <<< "$output" | grep -vxE 'lib(c|dl|pthread|asan|ubsan)|ld-.*')" \
        $'libhwloc\nlibnuma'
}

@test "the plugin has no picture in it, and no front end reads LIBBIND_SET" {
    run strings "$PLUGIN"
    assert_contains bind-policy
    refute_contains '<svg'
    cd "$SOURCE_DIR"
    assert_equal "$(grep -rlE 'LIBBIND_SET|OUR_VARIABLES' spank tools examples contrib)" ""
}
