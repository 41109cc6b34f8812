# bind-policy plan --svg

load ../helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# draw FILE FIXTURE ARGUMENT...
draw() {
    env -i "$BIND_POLICY" plan --svg "$1" --topology "$BUILD_DIR/tests/fixtures/$2.xml" "${@:3}"
}

# Prints what a picture shows on each CPU, as XML reads it: "CPU TASK" on each line.
seats() {
    python3 - "$1" << 'END'
import sys
from xml.etree import ElementTree

for group in ElementTree.parse(sys.argv[1]).iterfind(".//*[@id]"):
    if group.get("id").startswith("cpu"):
        for seat in group.iterfind("*[@class='seat']"):
            print(group.get("id")[3:], seat.text)
END
}

# Prints the same from the plan's JSON.
planned() {
    jq --raw-output '.tasks[] | .task as $task | .cpus | split(",")[] | split("-") | map(tonumber)
                     | "\(range(first; last + 1)) \($task)"' "$1"
}

@test "the picture shows every task on the CPUs that it was given" {
    for arguments in "frontier -n 2" "frontier -n 512 gpu=split" "aurora -n 128" "hybrid -n 5" \
        "uneven -n 3" "odd-adapters -n 8 threads=1,smt=1"; do
        # shellcheck disable=SC2086 # several arguments
        draw plan.svg $arguments --json > plan.json
        output=$arguments assert_equal "$(seats plan.svg | sort)" "$(planned plan.json | sort)"
    done
}

@test "a long policy is cut to the picture's width" {
    draw plan.svg frontier -n 1 "cpus=$(seq -s , 0 2 126)"
    run grep heading\" plan.svg
    assert_contains '...</text>'
}

# To draw it again, run this test's command with docs/frontier.svg as the file.
@test "the README's picture is what the command draws" {
    draw plan.svg frontier -n 8 reserve=1:l3,smt=1,gpu=split
    cmp plan.svg "$SOURCE_DIR/docs/frontier.svg"
}
