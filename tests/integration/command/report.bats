#!/usr/bin/env bats
# bind-policy report, on records written out here. report-slurm.bats reads the plugin's own.

load ../helpers

WIDE='["0-15", "0-15"]'
SPLIT='["0-7", "8-15"]'

# record JOB [FILTER]: two tasks that share a node under `safe`, as changed by a filter of jq's.
record() {
    jq -cn "{format: 1, time: \"2026-01-05T10:00:00Z\", job: $1, step: 0, node: \"n1\",
        partition: \"batch\", uid: 1000, user: \"user1\", program: \"gmx\", policy: \"safe\",
        tasks: 2, changed: false, before: $WIDE, after: $WIDE, findings: [\"unbound\"],
        would: {after: $SPLIT, findings: [\"mask-shrank\"]}} | ${2-.}"
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    {
        record 10 '., .node = "n2", (.node = "n3" | .findings += ["gpu-far"])'
        record 10 '.step = "batch" | .program = "job.sh" | .findings = [] | .would = {after, findings}'
        record 11 '.user = "user2" | .partition = "debug" | .step = (0, 1)'
        record 12 '.program = "python" | .findings = [] | .would.threads = 8'
        record 13 ".program = \"lmp\" | .policy = \"auto\" | .changed = true | .after = $SPLIT |
            .threads = 8 | .findings = [\"mask-shrank\"] | del(.would, .user)"
        record 14 '.refused = "too few cores" | .findings = [] | del(.would)'
    } > records
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR/records" .
}

# assert_json FILTER EXPECTED
assert_json() {
    assert_equal "$(jq -c "$1" <<< "$output")" "$2"
}

@test "a step counts once, and the worst come first" {
    run bind-policy report records
    assert_success
    assert_output "9 records read, 0 lines skipped
7 steps, 4 with findings
  1 changed: 13.0
  4 would change: 10.0 11.0 11.1 12.0
  1 refused: 14.0

FINDING      STEPS  MEANS
unbound      3      several tasks each span the same memory domains
gpu-far      1      a task's GPU is not beside its CPUs
mask-shrank  1      a task has fewer CPUs than Slurm gave it

PROGRAM  STEPS   FINDINGS
gmx      3 of 4  unbound 3, gpu-far 1
lmp      1 of 1  mask-shrank 1

USER   STEPS   FINDINGS
user2  2 of 2  unbound 2
user1  1 of 4  unbound 1, gpu-far 1
1000   1 of 1  mask-shrank 1

PARTITION  STEPS   FINDINGS
debug      2 of 2  unbound 2
batch      2 of 5  unbound 1, gpu-far 1, mask-shrank 1

GAINS FROM AUTO  STEPS   IT CURES
gmx              3 of 4  unbound,gpu-far

AT RISK UNDER AUTO  STEPS   WITH NO GAIN  IT BRINGS
python              1 of 1  1             mask-shrank
gmx                 3 of 4  0             mask-shrank"
}

@test "--json has the same figures" {
    run bind-policy report --json records
    assert_json '[.format, .records, .steps, .with_findings, .changed, .would_change, .refused]' \
        '[1,9,7,4,["13.0"],["10.0","11.0","11.1","12.0"],["14.0"]]'
    assert_json '.programs[0]' '{"name":"gmx","steps":4,"with_findings":3,"findings":{"unbound":3,"gpu-far":1}}'
    assert_json '[.would_gain[].name], [.at_risk[] | .name, .without_gain]' $'["gmx"]\n["python",1,"gmx",0]'
}

@test "records are found in slurmd's log, the journal, and what grep or pdsh prints" {
    expected=$(bind-policy report records)
    for lead in '[2026-01-05T10:00:00.000] [10.0] bind-policy: record: ' 'n1: ' 'records.1:' \
        'Jan 05 10:00:00 n1 slurmstepd[7]: bind-policy: record: '; do
        assert_equal "$(sed "s/^/$lead/; s/\$/\r/" records | bind-policy report)" "$expected"
    done
    assert_equal "$(tail -n +3 records | bind-policy report <(head -n 2 records) -)" "$expected"
}

@test "other lines are counted, and a message that quotes a record is not one" {
    {
        echo '[2026-01-05T10:00:00.000] launch task StepId=10.0'
        echo "bind-policy: unknown word 'bind-policy: record: $(record 20)'"
        record 21 | head -c 100
        echo
        record 22 '.format = 2'
        printf '\0\0\0'
        record 23 | tr -d '\n'
    } > log
    run bind-policy report log
    assert_success
    assert_equal "${lines[0]}" '1 record read, 4 lines skipped (2 damaged, or of a later format)'
    assert_contains 'would change: 23.0'
}

@test "a file with no record, or none at all, is named" {
    gzip --keep records
    run bind-policy report records records.gz
    assert_contains "found no record in 'records.gz'"
    assert_contains '9 records read'
    run bind-policy report records missing
    assert_status 1
    assert_output "bind-policy: cannot read 'missing': No such file or directory"
    run bind-policy report .
    assert_status 1
}

@test "--job explains each step, and folds nodes that are alike" {
    run bind-policy report --job 10 records
    assert_success
    assert_equal "$(grep -oE '^step [^:]+|tasks on [^ ]+( of [^ ]+)?' <<< "$output" | xargs)" \
        'step 10.batch tasks on n1, step 10.0 tasks on each of n1,n2, step 10.0 tasks on n3,'
    assert_count 2 '^  1 +0-15 +0-15 +8-15$'
    assert_count 2 '^  auto would cure unbound$'
    run bind-policy report --job 10.0 --json records
    assert_json '[.steps[] | .nodes, .would.after[1]]' '[["n1","n2"],"8-15",["n3"],"8-15"]'
    run bind-policy report -j 14 records
    assert_contains 'refused: too few cores'
    run bind-policy report --job 99 records
    assert_status 1
    assert_contains 'no record is of job 99, among 9'
}

@test "--job names auto only where the prediction is auto's" {
    record 1 '.applied = false | ., (.step = 1 | .policy = "auto,threads=8")' > records
    run bind-policy report --job 1.0 records
    assert_count 3 'AUTO WOULD GIVE|auto would (cure|bring)'
    run bind-policy report --job 1.1 records
    assert_count 3 'THE POLICY WOULD GIVE|the policy would (cure|bring)'
}

@test "folded masks are lined up, and those left out are pointed out" {
    record 1 '.tasks = 100 | .before = [[100, "0-15"]] | .after = .before |
        .would.after = [[50, "0-7"], [30, "8-15"]]' > records
    run bind-policy report --job 1 records
    assert_count 1 '^  0-49 +0-15 +0-15 +0-7$'
    assert_count 1 '^  50-79 +0-15 +0-15 +8-15$'
    assert_contains 'leaves out the masks from task 80 on'
}

@test "long lists are cut short unless --all is given" {
    record 'range(1; 13)' '.program = "p\(.job)"' > records
    run bind-policy report records
    assert_count 1 '12 would change: 1.0 .* 10.0 \.\.\.$'
    assert_count 3 '^and 2 more, which --all lists$'
    run bind-policy report --all records
    assert_count 36 '^p[0-9]+ '
}

@test "names stay text, and keys of the wrong type do no harm" {
    record 1 '(.program, .node, .user, .before[0]) = "a\u001b[2J\t\"\n"' > records
    record 1 '.step = 1 | (.tasks, .before, .findings, .would, .node) = (null, -1, "x", [[]], {})' >> records
    for options in '' '--job 1'; do
        # shellcheck disable=SC2086 # no word, or two
        run bind-policy report $options records
        assert_success
        assert_contains 'a\x1b[2J\x09"\x0a'
        refute_contains $'\e'
    done
    run bind-policy report --json records
    assert_json '.programs[0].name' '"a\u001b[2J\t\"\n"'
}
