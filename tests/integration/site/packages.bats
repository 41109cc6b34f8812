# The Debian packages, in a Debian 12 that has only Slurm and cannot see the checkout.

load ../helpers

setup_file() {
    ((EUID == 0)) || return 0
    local clean
    clean=$("$RIGS/debian-tree" bookworm cluster)
    export TREE=$BATS_FILE_TMPDIR/tree
    cp -a "$clean" "$TREE"
    # The stand-in driver and the program that uses it are all that comes from the checkout.
    mkdir -p "$TREE"/opt/tests/{rigs,programs}
    cp -r "$RIGS"/* "$FAKEHFI" "$TREE/opt/tests/rigs"
    cp "$PROGRAMS/endpoints" "$TREE/opt/tests/programs"
    DEB_BUILD_OPTIONS='noautodbgsym parallel=2' \
        "$SOURCE_DIR/contrib/slurm/make-packages" deb "$TREE/opt/debs"
    # shellcheck disable=SC2016 # for the tree's shell
    in_tree sh -c 'DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        libfabric1 $(ls /opt/debs/*.deb | grep -v -e -dev_ -e -python_)'
}

setup() {
    need_root 'install packages in a Debian tree'
}

in_tree() {
    mkdir -p "$BATS_FILE_TMPDIR/empty"
    env --chdir="$BATS_FILE_TMPDIR/empty" "$RIGS/in-tree" "$TREE" "$@" 3>&- 4>&-
}

@test "the installed plugin runs the overcommitted step" {
    run in_tree /opt/tests/rigs/overcommitted-step /opt/tests \
        "$(in_tree dpkg --listfiles slurm-bind-policy | grep '/bind_policy.so$')"
    assert_success
    assert_contains '13 of 13 tasks opened an endpoint'
}

@test "the installed command plans, and names the installed multiplexer" {
    local mux
    mux=$(in_tree dpkg --listfiles slurm-bind-policy-mux | grep '/libbind-mux.so$')
    run in_tree bind-policy plan --json --topology 'pack:1 core:4 pu:1' --contexts 4 -n 1 streams=8
    assert_success
    assert_contains "$mux"
}

@test "apt keeps the plugin and its Slurm release together" {
    local slurm=$BATS_TEST_TMPDIR/slurm version
    mkdir -p "$slurm/DEBIAN"
    for version in 21.08.8:100 22.05.11:0 23.02.0:100; do
        printf '%s\n' 'Package: slurm-wlm-basic-plugins' "Version: ${version%:*}" \
            'Architecture: amd64' 'Maintainer: none' 'Description: empty' > "$slurm/DEBIAN/control"
        dpkg-deb --build "$slurm" "$TREE/opt/slurm.deb"
        run in_tree apt-get --simulate install /opt/slurm.deb slurm-bind-policy
        assert_status "${version#*:}"
    done
}

@test "the Python package plans with the installed library" {
    local root=$BATS_TEST_TMPDIR/root package
    for package in "$TREE"/opt/debs/*-{python,libs}_*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    run env --chdir=/ "LD_LIBRARY_PATH=$(echo "$root"/usr/lib/*-gnu)" \
        "PYTHONPATH=$root/usr/lib/python3/dist-packages" python3 -c \
        'import libbind; print(libbind.plan(tasks=2, topology="core:4 pu:1").tasks[1].cpus)'
    assert_output '(2, 3)'
}

@test "a program builds against the development package" {
    local root=$BATS_TEST_TMPDIR/root package flags
    for package in "$TREE"/opt/debs/*-{dev,libs}_*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    read -ra flags < <(PKG_CONFIG_PATH=$(echo "$root"/usr/lib/*/pkgconfig) \
        PKG_CONFIG_SYSROOT_DIR=$root pkg-config --cflags --libs libbind)
    printf '#include <libbind.h>\nint main(void) { return !libbind_version(); }\n' |
        cc -x c - -o "$root/program" "${flags[@]}"
    LD_LIBRARY_PATH=$(echo "$root"/usr/lib/*/) "$root/program"
}
