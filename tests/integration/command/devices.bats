# GPUs and adapters, from a topology file to the variables that `bind-policy plan` prints.

load ../helpers

# plan FIXTURE [VARIABLE=VALUE...] -- ARGUMENT...
plan() {
    local topology=$BUILD_DIR/tests/fixtures/$1.xml environment=()
    shift
    while [[ $1 != -- ]]; do
        environment+=("$1")
        shift
    done
    run --separate-stderr env -i "${environment[@]}" "$BIND_POLICY" plan --json \
        --topology "$topology" "${@:2}"
}

# assert_each FILTER EXPECTED: a jq filter's value for each task, as a JSON array.
assert_each() {
    assert_success
    assert_equal "$(jq --compact-output "[.tasks[] | $1]" <<< "$output")" "$2"
}

@test "the defaults hide no GPU and name no adapter" {
    plan small-gpu -- -n 2
    assert_each '.env | keys | map(select(test("DEVICE|HCA|NIC")))' '[[],[]]'
    assert_each '.nics' '[["mlx5_0"],["mlx5_1"]]'
}

@test "a task's adapter is its GPU's, and never one that is down or runs Ethernet" {
    plan small-gpu -- -n 4 gpu=split,nic=pin
    assert_each '.env.CUDA_VISIBLE_DEVICES' '["0","1","2","3"]'
    assert_each '.env.UCX_NET_DEVICES' '["mlx5_0:1","mlx5_0:1","mlx5_1:1","mlx5_1:1"]'
    assert_contains 'not used (down): mlx5_2'
    assert_contains 'not used (Ethernet): mlx5_3'
}

@test "the site's list says which adapters are eligible" {
    plan small-gpu -- -n 2 --adapters 'mlx5_[023]' nic=pin
    assert_each '.env.NCCL_IB_HCA' '["=mlx5_0:1","=mlx5_3:1"]'
}

@test "partitions are numbered as the runtime numbers them" {
    plan partitioned-amd -- -n 2 gpu=split
    assert_each '.env.ROCR_VISIBLE_DEVICES' '["3,4,5","0,1,2"]'
}

@test "a list that would be applied twice is removed" {
    plan partitioned-amd {CUDA,ROCR}_VISIBLE_DEVICES=0,1,2,3,4,5 -- -n 1 gpu=1
    assert_each '.env | [has("CUDA_VISIBLE_DEVICES"), .CUDA_VISIBLE_DEVICES]' '[[true,null]]'
}

@test "the user's list is kept, and the plan says so" {
    plan small-gpu CUDA_VISIBLE_DEVICES=3,1 -- -n 2 gpu=split
    assert_each '.env | has("CUDA_VISIBLE_DEVICES")' '[false,false]'
    assert_contains "CUDA_VISIBLE_DEVICES=3,1 is the job's own choice"
}

@test "on a mixed node a task sees only its own GPU" {
    plan mixed-gpus -- -n 4 gpu=split,order=gpu
    assert_each '.env.CUDA_VISIBLE_DEVICES' '["0","1","",""]'
    assert_each '.env.ROCR_VISIBLE_DEVICES' '["","","0","1"]'
    assert_contains 'differ'
}

@test "more GPUs a task than the step has is refused" {
    plan small-gpu -- -n 1 gpu=5
    assert_status 1
    # shellcheck disable=SC2154 # run sets stderr
    output=$stderr assert_contains 'gpu=5: the step has 4 GPUs'
}

@test "twelve tasks get the twelve tiles of six cards" {
    plan aurora -- -n 12 gpu=split,tiles
    assert_each .env.ZE_AFFINITY_MASK "$(jq -nc '[range(6) | "\(.).0", "\(.).1"]')"
    plan aurora ZE_FLAT_DEVICE_HIERARCHY=FLAT -- -n 12 gpu=split,tiles
    assert_each .env.ZE_AFFINITY_MASK "$(jq -nc '[range(12) | tostring]')"
    plan aurora ZE_FLAT_DEVICE_HIERARCHY=FLAT -- -n 12 gpu=all
    assert_each '.memory.nodes | tonumber' '[0,0,0,0,0,0,1,1,1,1,1,1]'
}

@test "--gpus takes addresses and UUIDs" {
    plan small-gpu -- -n 2 --gpus 21:00.0,0000:91:00.0 gpu=split
    assert_each .env.CUDA_VISIBLE_DEVICES '["1","3"]'
    plan small-gpu -- -n 2 --gpus GPU-c1c1,GPU-c3c3 gpu=split
    assert_each '.gpus[]' '["0000:21:00.0","0000:91:00.0"]'
}
