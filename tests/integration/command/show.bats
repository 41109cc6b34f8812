#!/usr/bin/env bats
# bind-policy show, against what other tools set and /proc says.

load ../helpers

own() {
    awk -v key="$1:" '$1 == key { print $2 }' /proc/self/status
}

@test "a bare process shows its host, its CPUs and all its memory" {
    run env -i "$BIND_POLICY" show
    assert_output "host=$(uname -n) rank=0 cpus=$(own Cpus_allowed_list) mem=default nodes=$(own Mems_allowed_list)"
}

@test "it shows the kernel's mask and memory policy, whatever the variables say" {
    need_command numactl
    cpu=$(own Cpus_allowed_list | grep -oE '[0-9]+$')
    node=$(own Mems_allowed_list | grep -oE '^[0-9]+')
    for pair in membind:bind preferred:prefer interleave:interleave; do
        run env SLURM_CPU_BIND_LIST=0xff numactl -C "$cpu" "--${pair%:*}=$node" bind-policy show
        assert_contains " cpus=$cpu mem=${pair#*:} nodes=$node"
    done
}

@test "it shows the node and rank that the launcher gave" {
    run env SLURMD_NODENAME=n7 SLURM_PROCID=12 SLURM_LOCALID=2 bind-policy show
    assert_contains 'host=n7 rank=12 '
}

@test "it shows thread, GPU, adapter and fabric variables, and no others" {
    shown=(OMP_NUM_THREADS=4 'ROCR_VISIBLE_DEVICES=0,1' UCX_NET_DEVICES=mlx5_0:1 HFI_UNIT=1
        PSM2_MULTI_EP=0 MPI_LOCALRANKID=3 FI_PROVIDER= OMPI_MCA_btl=^ofi LIBBIND_SPARE_CPUS=7)
    run env -i HOME=/home X=A_VISIBLE_DEVICES "${shown[@]}" "$BIND_POLICY" show
    assert_equal "$(cut -d' ' -f6- <<< "$output")" "${shown[*]}"
}

@test "a value cannot add a field or a line, or steer the terminal" {
    run env -i OMP_PLACES=$'a cpus=9\n\e[2J\\\xff%s' "$BIND_POLICY" show
    assert_equal "${output##* }" 'OMP_PLACES=a\x20cpus=9\x0a\x1b[2J\x5c\xff%s'
}

@test "a long line is one write" {
    # Each write to this kind of socket is read back as one packet.
    OMP_PLACES=$(printf '%030000d' 0) python3 - << 'END'
import socket, subprocess
ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
subprocess.run(["bind-policy", "show"], stdout=theirs, check=True)
packet = ours.recv(100000)
assert len(packet) > 30000 and packet.endswith(b"\n"), len(packet)
END
}

@test "it takes no operand" {
    run bind-policy show verbose
    assert_status 2
    assert_contains "unexpected 'verbose'"
}

@test "--json gives the same facts on one line, and a value stays text" {
    run env -i SLURMD_NODENAME=n7 SLURM_PROCID=12 SLURM_LOCALID=2 OMP_PLACES=$'a "b"\n' \
        FI_X=$'\xff' "$BIND_POLICY" show --json
    assert_count 1 .
    assert_equal "$(jq -c '[.format, .host, .rank, .cpus, .mem, .nodes, .env]' <<< "$output")" \
        "[1,\"n7\",12,\"$(own Cpus_allowed_list)\",\"default\",\"$(own Mems_allowed_list)\",{\"OMP_PLACES\":\"a \\\"b\\\"\\n\",\"FI_X\":\"\\\\xff\"}]"
}

@test "--threads keeps the line, and adds where OpenMP puts each thread" {
    first=$(own Cpus_allowed_list | grep -oE '^[0-9]+')
    last=$(own Cpus_allowed_list | grep -oE '[0-9]+$')
    pinned=(env -i OMP_NUM_THREADS=2 "OMP_PLACES={$last},{$first}" OMP_PROC_BIND=close "$BIND_POLICY" show)
    run "${pinned[@]}" --threads
    assert_output "$("${pinned[@]}")
host=$(uname -n) rank=0 thread=0 cpus=$last on=$last
host=$(uname -n) rank=0 thread=1 cpus=$first on=$first"
    assert_equal "$("${pinned[@]}" --threads --json | jq -c '[.cpus, .threads[1]]')" \
        "[\"$(own Cpus_allowed_list)\",{\"thread\":1,\"cpus\":\"$first\",\"on\":$first}]"
}
