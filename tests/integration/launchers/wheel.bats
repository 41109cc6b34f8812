#!/usr/bin/env bats
# The Python package as pip builds it from a git URL, installed outside the sources. Nothing is
# fetched.

load ../helpers
load python

# The repository is a copy of the working tree, so that changes which are not committed count.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    mkdir repository
    tar -C "$SOURCE_DIR" -c --exclude=.git --exclude=./build --exclude='./build-*' . |
        tar -C repository -x --no-same-owner
    git -C repository init --quiet
    git -C repository add .
    git -C repository -c user.name=tests -c user.email=tests@localhost commit --quiet --message Copy
    CFLAGS=-O0 "$PYTHON" -m pip wheel --no-index --no-build-isolation --no-cache-dir \
        "git+file://$PWD/repository#subdirectory=contrib/python"
    rm -rf repository
    "$PYTHON" -m venv --without-pip environment
    "$PYTHON" -m pip --python environment/bin/python install --no-index ./libbind-*.whl
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "the wheel has the library and its types, and serves any Python 3" {
    run environment/bin/python -c 'import libbind; print("bind-policy", libbind.__version__)
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libbind.so" in line})'
    assert_contains "$(bind-policy --version | grep -oE '[0-9]+\.[0-9.]+' | head -n 1)"
    assert_count 1 "^$PWD/environment/.*/libbind/libbind.so.0\$"
    ls environment/lib/*/site-packages/libbind/py.typed libbind-*-py3-none-linux_*.whl
}

@test "on a NUMA machine, the workers of a pool each bind themselves in one line" {
    cat > pool.py << 'END'
import multiprocessing, re, libbind

def where(barrier):
    barrier.wait()
    cpus = re.search(r"Cpus_allowed_list:\s*(.*)", open("/proc/self/status").read())[1]
    return cpus + " " + open("/proc/self/numa_maps").readline().split()[1]

with multiprocessing.Pool(4, libbind.bind, ("mem=bind", None, 4)) as pool:
    with multiprocessing.Manager() as manager:
        print(*sorted(pool.map(where, [manager.Barrier(4)] * 4)), sep="\n")
END
    run "$RIGS/guest" -u environment/bin/python pool.py 3>&- 4>&-
    assert_output "$(printf '%s\n' '0-3 bind:0' '12-15 bind:1' '4-7 bind:0' '8-11 bind:1')"
}
