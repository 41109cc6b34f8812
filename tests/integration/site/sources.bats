# Each way of getting the source gives a working product. A clone and an archive hold only what
# is committed.

load ../helpers

setup_file() {
    [[ -e $SOURCE_DIR/.git ]] || return 0
    cd "$BATS_FILE_TMPDIR" || return
    git clone --quiet "file://$SOURCE_DIR" clone
    configure clone
    meson dist -C clone/build --no-tests
    tar -xf clone/build/meson-dist/libbind-*.tar.xz --one-top-level=archive --strip-components=1
}

setup() {
    need_file "$SOURCE_DIR/.git"
    cd "$BATS_FILE_TMPDIR" || return
}

# RPM's default flags have -z now, under which the plugin would not load everywhere.
configure() {
    LDFLAGS=-Wl,-z,now meson setup "$1/build" "$1" --prefix="$PWD/$1-prefix" --libdir=lib \
        --buildtype=plain -Dtests=disabled
}

assert_installs_a_working_plugin() {
    meson install -C "$1/build"
    rm -r "$1/build"
    run "$RIGS/overcommitted-step" "$BUILD_DIR/tests" "$PWD/$1-prefix/lib/slurm/bind_policy.so" 3>&-
    assert_success
    assert_contains '13 of 13 tasks opened an endpoint'
    run "$BUILD_DIR/tools/bind-policy" doctor --plugin "$1-prefix/lib/slurm/bind_policy.so"
    assert_contains 'slurmd is of that release'
}

@test "a build from git clone runs the overcommitted step" {
    assert_installs_a_working_plugin clone
}

@test "a build from meson dist runs the overcommitted step" {
    configure archive
    assert_installs_a_working_plugin archive
}

@test "rpmbuild builds the spec, and ties the plugin to this Slurm release" {
    local release
    release=$(slurmd -V | grep -oE '[0-9]+\.[0-9]+' | sed -n 1p)
    run archive/contrib/slurm/make-packages rpm rpms
    assert_success
    assert_count 6 '/slurm-bind-policy-((devel|libs|mux|python|tools)-)?[0-9].*\.rpm$'
    run rpm --query --list --requires --conflicts --package rpms/slurm-bind-policy-[0-9]*.rpm
    assert_count 1 '/slurm/bind_policy.so$'
    assert_count 1 "^slurm >= $release$"
    assert_count 1 "^slurm >= $release.999$"
}

@test "the library and the command build where Slurm, libfabric and PSM2 are absent" {
    need_root 'enter a Debian tree'
    # shellcheck disable=SC2016 # for the tree's shell
    run "$RIGS/in-tree" "$("$RIGS/debian-tree" bookworm minimal)" sh -ec '
        test -z "$(find /usr -name "libslurm*" -o -name "libfabric*" -o -name "libpsm2*")"
        meson setup --buildtype=plain minimal archive
        ninja -C minimal --quiet
        minimal/tools/bind-policy plan --json --topology "pack:2 core:2 pu:1" -n 2'
    assert_success
    assert_count 1 '"cpus": *"2-3"'
}
