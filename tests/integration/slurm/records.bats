# The line that record= leaves for each step on each node.

load steps

setup_file() {
    start_cluster -p "required $PLUGIN"
}

teardown_file() {
    stop_cluster
}

setup() {
    RECORDS=$BATS_TEST_TMPDIR/records
    configure default=safe "record=$RECORDS"
}

logged_records() {
    sed -n 's/.*bind-policy: record: //p' "$CLUSTER_DIR"/slurmd-n?.log | jq -c "select(.program == \"$1\")"
}

@test "a record has the masks that Slurm made and that the tasks got, and only its owner reads it" {
    local stock
    whole_node -n2 --bind-policy=off "$WHERE"
    stock=$(cut -d ' ' -f 3 <<< "$output")
    whole_node -n2 --bind-policy=cpus=0 "$WHERE"
    assert_equal "$(jq -rs '.[1].before[]' "$RECORDS")" "$stock"
    assert_equal "$(jq -rs '.[1].after[]' "$RECORDS")" "$(cut -d ' ' -f 3 <<< "$output")"
    assert_equal "$(jq -rs '.[1] | [.format, .step, .user, .partition, .program, .tasks] | @tsv' "$RECORDS")" \
        "$(printf '1\t0\t%s\tall\twhere\t2' "$(in_cluster id -un)")"
    assert_equal "$(stat -c %a "$RECORDS")" 600
}

@test "record=log and log-only write to slurmd's log, and the user sees nothing" {
    configure default=safe record=log
    launch srun -N2 uname
    assert_silent
    assert_equal "$(logged_records uname | jq -r .node)" $'n1\nn2'
    configure log-only
    whole_node -n2 nproc
    assert_silent
    assert_equal "$(logged_records nproc | jq -c '[.applied, .changed, (.would.after | length)]')" '[false,false,2]'
}

@test "steps that start together on two nodes leave whole lines" {
    launch salloc --quiet -N2 --exclusive sh -c \
        'for i in 1 2 3 4 5 6 7 8; do srun --overlap -N2 -O -n8 true & done; wait'
    assert_success
    assert_equal "$(jq -Rr 'fromjson | "\(.step) \(.node)"' "$RECORDS" | sort -u | wc -l)" 16
}

@test "a file that has been rotated is made again, and one that the site made keeps its mode" {
    whole_node -n1 true
    mv "$RECORDS" "$RECORDS.1"
    whole_node -n1 true
    chmod 644 "$RECORDS"
    whole_node -n1 true
    assert_equal "$(wc -l < "$RECORDS.1") $(wc -l < "$RECORDS") $(stat -c %a "$RECORDS")" '1 2 644'
}

@test "a full disk costs the job nothing, and leaves no part of a line" {
    in_cluster sh -c 'mkdir /run/full && mount -t tmpfs -o size=4k tmpfs /run/full &&
        printf "%4000s\n" "" > /run/full/records'
    configure default=safe record=/run/full/records
    whole_node -n2 "$WHERE"
    assert_fields 1 0 1
    assert_silent
    assert_equal "$(in_cluster stat -c %s /run/full/records)" 4001
    grep -q 'cannot write a record.*No space' "$CLUSTER_DIR"/slurmd-n?.log
}

@test "nor does a limit on the job's files that the records have outgrown" {
    printf '%4000s\n' '' > "$RECORDS"
    launch sh -c 'ulimit -f 1; srun -n1 sh -c "ulimit -f"'
    assert_fields 1 1
    assert_equal "$(jq -r .program "$RECORDS")" sh
}

@test "nor does a pipe, a directory or a path that leads nowhere" {
    local path
    mkfifo "$RECORDS"
    for path in "$RECORDS" "$BATS_TEST_TMPDIR" /nowhere/records; do
        configure default=safe "record=$path"
        whole_node -n1 true
        assert_success
        assert_silent
        grep -q "cannot write records to $path" "$CLUSTER_DIR"/slurmd-n?.log
    done
}

@test "a program's name stays text" {
    local name=$'a"b\\%n\n\e[2J{}'
    ln -s "$WHERE" "$BATS_TEST_TMPDIR/$name"
    whole_node -n1 "$BATS_TEST_TMPDIR/$name"
    assert_success
    assert_equal "$(wc -l < "$RECORDS")" 1
    assert_equal "$(jq -r .program "$RECORDS")" "$name"
}

@test "a refused step has a record too" {
    whole_node -n1 --bind-policy=cpus=8191 true
    assert_failure
    [[ $(jq -r .refused "$RECORDS") == cpus=8191* ]]
}
