# Input at each stated limit works, and input past it is refused, with little memory and CPU time.

load ../helpers

SMALL='pack:2 numa:1 core:4 pu:2'
LARGEST='pack:16 numa:4 l3:4 core:16 pu:2'

# capped MIB SECONDS ARGUMENT... runs `bind-policy plan`. The cap is on CPU time, which a busy
# machine does not stretch. hwloc's plugins would take address space that is not ours.
capped() {
    prlimit --as=$(($1 << 20)) --cpu="$2" env HWLOC_PLUGINS_PATH=/nonexistent \
        bind-policy plan "${@:3}"
}

works() {
    capped 256 20 --json "$@" > "$BATS_TEST_TMPDIR/plan"
}

cpus_of_tasks() {
    jq --raw-output '.tasks[].cpus' "$BATS_TEST_TMPDIR/plan"
}

# refused WORDS ARGUMENT...
refused() {
    run capped 64 1 "${@:2}"
    assert_status 2
    assert_contains "$1"
    ((${#output} < 1000)) || fail "the message is too long to read"
}

# repeat COUNT TEXT
repeat() {
    awk -v count="$1" -v text="$2" 'BEGIN { while (count-- > 0) printf "%s", text }'
}

@test "65,536 tasks" {
    works --topology "$SMALL" -n 65536
    assert_equal "$(cpus_of_tasks | wc -l)" 65536
    refused 65536 --topology "$SMALL" -n 65537
    refused 'too large' --topology "$SMALL" -n 4294967297
}

@test "8,192 CPUs" {
    works --topology "$LARGEST"
    assert_equal "$(cpus_of_tasks)" 0-8191
    works --topology "$LARGEST" --cpus 8191 cpus=0-8191
    assert_equal "$(cpus_of_tasks)" 8191
    refused 8192 --topology 'pack:3 core:2731 pu:1'
    refused 8192 --topology 'pack:8192 core:8192 pu:8192'
    refused 8191 --topology "$SMALL" --cpus 0-8192
    refused 8191 --topology "$SMALL" cpus=0-4294967295
    refused 8192 --topology "$SMALL" -c 8193
    refused 8192 --topology "$SMALL" threads=8193
}

@test "the most tasks on the most CPUs, with a picture" {
    works --topology "$LARGEST" -n 65536 --svg "$BATS_TEST_TMPDIR/plan.svg"
    assert_equal "$(cpus_of_tasks | sort -u | wc -l)" 8192
    assert_equal "$(tail -n 1 "$BATS_TEST_TMPDIR/plan.svg")" '</svg>'
}

@test "4,096 streams" {
    works --topology "$BUILD_DIR/tests/fixtures/dual-opa.xml" --contexts 8 -n 2 streams=4096
    grep -q libbind-mux.so "$BATS_TEST_TMPDIR/plan"
    refused 4096 --topology "$SMALL" streams=4097
    refused 4096 --topology "$SMALL" streams=99999999999999999999
}

@test "4 KiB of policy" {
    local policy
    policy=cpus=$(repeat 2045 1,)2
    assert_equal "${#policy}" 4096
    works --topology "$SMALL" "$policy"
    assert_equal "$(cpus_of_tasks)" 1-2
    refused 4096 --topology "$SMALL" "$policy,"
    refused 4096 --topology "$SMALL" "$(repeat 130000 x)"
}

@test "16 MiB of topology" {
    local file=$BATS_TEST_TMPDIR/padded.xml original=$BUILD_DIR/tests/fixtures/small-gpu.xml
    {
        sed '$d' "$original"
        head -c $(((16 << 20) - $(stat -c %s "$original"))) /dev/zero | tr '\0' ' '
        tail -n 1 "$original"
    } > "$file"
    assert_equal "$(stat -c %s "$file")" $((16 << 20))
    works --topology "$file"
    assert_equal "$(cpus_of_tasks)" 0-15
    echo >> "$file"
    refused '16 MiB' --topology "$file"
    truncate -s 100G "$file"
    refused '16 MiB' --topology "$file"
    refused '16 MiB' --topology <(yes '<a/>')
}

@test "a huge record of an outer launch, among many variables, costs little" {
    # env(1) would itself take seconds. 811c9dc5 is the hash of an empty value.
    python3 - "$BIND_POLICY" plan --topology "$SMALL" -n 2 << 'END'
import os, resource, sys
variables = {f"V{i}": "" for i in range(60000)}
variables["LIBBIND_SET"] = ",".join(f"V{i}=811c9dc5" for i in range(52000, 60000))
resource.setrlimit(resource.RLIMIT_CPU, (2, 2))
os.execve(sys.argv[1], sys.argv[1:], variables)
END
}
