#!/usr/bin/env bats
# bind-policy and its plan command: the command line, the JSON, and the exit status.

load ../helpers

MACHINE='pack:2 [numa] core:4 pu:2'

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

plan() {
    bind-policy plan --topology "$MACHINE" "$@"
}

# field FILTER ARGUMENT... prints FILTER of each task, on one line.
field() {
    plan --json "${@:2}" | jq --raw-output "[.tasks[] | $1 | tostring] | join(\" \")"
}

# refused STATUS TEXT ARGUMENT...: one line on standard error holds TEXT, and nothing is printed.
refused() {
    run --separate-stderr bind-policy "${@:3}"
    assert_status "$1"
    assert_output ''
    # shellcheck disable=SC2154 # run sets it
    output=$stderr
    assert_count 1 ''
    assert_contains "$2"
}

@test "--help lists the commands, and each has help of its own" {
    run bind-policy --help
    assert_success
    for command in plan exec show doctor; do
        assert_count 1 "^  $command "
        bind-policy "$command" --help | grep -q "^Usage: bind-policy $command"
    done
    run bind-policy
    assert_status 2
    assert_contains Usage
}

@test "--version gives the project's" {
    run bind-policy --version
    assert_output "bind-policy $(jq -r .version "$BUILD_DIR/meson-info/intro-projectinfo.json")"
}

@test "a mistyped command, option or word is answered with the nearest" {
    refused 2 "'plna'; did you mean plan?" plna
    refused 2 "did you mean show?" SHOW
    refused 2 "'frobnicate'; 'bind-policy --help'" frobnicate
    refused 2 "'--toplogy=x'; did you mean --topology?" plan --toplogy=x
    refused 2 "'-json'; did you mean --json?" plan -json
    refused 2 "'-q'; usage: " plan -q
    refused 2 threads plan thread=2
}

@test "an option's missing or surplus value is named" {
    refused 2 "'-n' needs a value" plan -n
    refused 2 "--topology XML" plan --topology
    refused 2 "--json takes no value" plan --json=yes
}

@test "a wrong number is quoted" {
    for number in 0 -1 4x '' 1.5 0x10 4294967296 99999999999999999999999; do
        refused 2 "'$number'" plan -n "$number"
        refused 2 "'$number'" plan -c "$number"
    done
    refused 2 65537 plan -n 65537
    refused 2 "'x'" plan --topology "$MACHINE" --contexts 4,x
    refused 2 "'4?[2J'" plan -n $'4\e[2J'
}

@test "a request that cannot be met exits with 1" {
    refused 1 0-3 plan --topology "$MACHINE" --cpus 0-3 cpus=6-7
}

@test "the JSON has the documented shape" {
    run plan --json -n 2 mem=bind
    assert_success
    jq --exit-status '.format == 1 and (.policy | test("mem=bind")) and (.notes | type == "array")
        and (.tasks[1] | del(.env)) == {task: 1, cpus: "8-15", threads: 4,
            memory: {policy: "bind", nodes: "1"}, gpus: [], nics: []}
        and .tasks[1].env.OMP_NUM_THREADS == "4"' <<< "$output"
}

@test "the default is one task, and -c and --cpus shape the step" {
    assert_equal "$(field .cpus)" 0-15
    assert_equal "$(field .cpus -n2 -c2 --cpus 4-7)" '4-5 6-7'
    assert_equal "$(field .cpus --ntasks=' 2 ' --cpus-per-task 2 --cpus=4-7)" '4-5 6-7'
}

@test "the policy is one argument or several, and options stand anywhere" {
    expected=$(plan --json -n 2 compact,threads=2)
    assert_equal "$(plan compact threads=2 -n 2 --json)" "$expected"
    assert_equal "$(plan compact, --json ' Threads=2' -n 2)" "$expected"
    assert_equal "$(POSIXLY_CORRECT=1 plan compact -n 2 --json -- threads=2)" "$expected"
}

@test "the caller's environment stands for the job's" {
    assert_equal "$(OMP_NUM_THREADS=3 field .env.OMP_NUM_THREADS -n 2)" 'null null'
}

@test "the JSON is valid whatever bytes the environment holds" {
    OMPI_MCA_osc=$'^"\\\n\x01\xff\xc3\xa9\xed\xa0\x80\xe2\x82' plan --json avoid=ucx-osc > plan.json
    python3 - << 'END'
import json
value = json.load(open("plan.json", encoding="utf-8"))["tasks"][0]["env"]["OMPI_MCA_osc"]
assert value == '^"\\\n\x01\ufffd\xe9' + 5 * "\ufffd" + ",ucx", ascii(value)
END
}

@test "the most tasks are printed in little memory" {
    # A peak includes that of the process that started the command, so that must be a small one.
    peak() {
        command time --format=%M --output=peak \
            bind-policy plan --topology "$MACHINE" -n 65536 "$@" > plan.out && cat peak
    }
    table=$(peak)
    json=$(peak --json)
    assert_equal "$(grep -c '"task":' plan.out)" 65536
    # The whole document as Jansson values would take over 100 MB.
    ((json < table + 10000)) || fail "$json KB for JSON, $table KB for the table"
}

@test "on this machine the step is the caller's CPUs, and on another the whole node" {
    cpu=$(bind-policy show | grep -oP 'cpus=\S*?\K\d+(?= )')
    run taskset -c "$cpu" bind-policy plan --json -n 2
    assert_equal "$(jq -r '[.tasks[].cpus] | join(" ")' <<< "$output")" "$cpu $cpu"
    run taskset -c "$cpu" bind-policy plan --json --topology "$MACHINE"
    assert_equal "$(jq -r '.tasks[0].cpus' <<< "$output")" 0-15
}

@test "on this machine units come from sysfs, and --contexts overrides them" {
    make_units 4
    sharing() {
        bind-policy plan --json -n 8 --state state "$@" | jq -r '.tasks[0].env.PSM2_MULTI_EP'
    }
    assert_equal "$(sharing)" 0
    assert_equal "$(sharing --contexts 8)" null
    assert_equal "$(ls)" ''
}

@test "--svg draws beside the table" {
    run plan -n 4 --svg 'the plan.svg'
    assert_success
    assert_output "$(plan -n 4)"
    python3 -c 'import xml.etree.ElementTree as t; assert t.parse("the plan.svg").getroot().tag.endswith("svg")'
}

@test "a failed write is reported" {
    refused 1 "cannot write 'none/plan.svg': No such file" plan --svg none/plan.svg
    refused 1 'No space left' plan --svg /dev/full
    for arguments in plan 'plan --json -n 999' 'plan help' show --help; do
        run sh -c "bind-policy $arguments > /dev/full"
        assert_status 1
        assert_output 'bind-policy: cannot write the output: No space left on device'
    done
}

@test "a policy may be copied from srun's command line, and a bare count is pointed to -n" {
    assert_equal "$(bind-policy plan --bind-policy=smt=1,mem=bind)" "$(bind-policy plan smt=1,mem=bind)"
    for count in 4 '-np 4'; do
        # shellcheck disable=SC2086
        run bind-policy plan $count
        assert_status 2
        assert_contains 'give -n 4'
    done
}

@test "a topology may be gzipped, and may come on standard input" {
    local xml=$BUILD_DIR/tests/fixtures/small-gpu.xml
    expected=$(bind-policy plan -n 4 gpu=split --topology "$xml")
    gzip < "$xml" > node.xml.gz
    assert_equal "$(bind-policy plan -n 4 gpu=split --topology node.xml.gz)" "$expected"
    assert_equal "$(bind-policy plan -n 4 gpu=split --topology - < "$xml")" "$expected"
    assert_equal "$(gzip < "$xml" | bind-policy plan -n 4 gpu=split --topology -)" "$expected"
    refused 2 "'-' is empty" plan --topology - < /dev/null
    refused 2 "cannot read the topology '-'" plan --topology - < .
    head -c -1 node.xml.gz > cut.xml.gz
    refused 2 "'cut.xml.gz' is damaged or cut off" plan --topology cut.xml.gz
    head -c 17M /dev/zero | gzip -1 > large.xml.gz
    refused 2 'limit of 16 MiB' plan --topology large.xml.gz
}

@test "--svg never overwrites the topology" {
    cp "$BUILD_DIR/tests/fixtures/small-gpu.xml" node.xml
    ln -s node.xml link.svg
    refused 2 "would overwrite the topology 'node.xml'" plan --topology node.xml --svg node.xml
    refused 2 'would overwrite' plan --topology ./node.xml --svg link.svg
    refused 2 'would overwrite' plan --topology - --svg link.svg < node.xml
    HWLOC_XMLFILE=node.xml refused 2 'would overwrite' plan --svg node.xml
    cmp node.xml "$BUILD_DIR/tests/fixtures/small-gpu.xml"
}

@test "one level may hold all the CPUs that a node can have" {
    MACHINE='core:8192 pu:1' run field .cpus -n 2
    assert_output '0-4095 4096-8191'
    MACHINE='core:8191 pu:1' run field .cpus
    assert_output '0-8190'
    MACHINE='pack:3 [numa] core:2729 pu:1' run field .cpus -n 3
    assert_output '0-2728 2729-5457 5458-8186'
}

@test "version 3 of the XML is read if hwloc reads it, and otherwise explained" {
    sed 's/version="2.0"/version="3.0"/' "$BUILD_DIR/tests/fixtures/hybrid.xml" > new.xml
    if hwloc-calc --input new.xml all; then
        MACHINE=new.xml run field .cpus cores=efficiency
        assert_output 8-15
    else
        refused 2 'version 3' plan --topology new.xml
    fi
}
