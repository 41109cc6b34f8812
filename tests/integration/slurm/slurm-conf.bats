# What the plugin takes from slurm.conf, however the site has written it.

load steps

teardown() {
    stop_cluster
}

@test "a job that was submitted to several partitions has the settings of the one that it runs in" {
    start_cluster -n 1 -p "required $PLUGIN default.idle=off" -c 'PartitionName=idle Nodes=ALL' \
        -c 'PartitionName=bound Nodes=ALL CpuBind=core' -c 'PartitionName=down Nodes=ALL State=DOWN'
    launch srun --partition=down,idle --bind-policy=verbose true
    assert_said 1 'the policy is off'
    launch srun --partition=down,bound --bind-policy=verbose true
    assert_said 1 "because of the site's CpuBind"
}

@test "CpuBind is found in a file named after the cluster, with blanks round its sign" {
    echo 'PartitionName = bound Nodes=ALL CpuBind = core' > "$BATS_TEST_TMPDIR/lab.conf"
    # The rig drops a line without a sign.
    start_cluster -n 1 -p "required $PLUGIN" -c "Include $BATS_TEST_TMPDIR/%c.conf # c=lab"
    launch srun --partition=bound --bind-policy=verbose true
    assert_said 1 "because of the site's CpuBind"
    launch srun --bind-policy=verbose true
    assert_success
    assert_said 0 CpuBind
}

@test "a binding in TaskPluginParam holds, unless the job gives a policy" {
    start_cluster -n 1 -p "required $PLUGIN" -c TaskPluginParam=Cores
    whole_node -n1 --bind-policy=verbose true
    assert_said 1 "because of the site's TaskPluginParam"
    whole_node -n1 --bind-policy=auto "$WHERE"
    assert_fields 3 "$("$WHERE" | cut -d ' ' -f 3)"
}
