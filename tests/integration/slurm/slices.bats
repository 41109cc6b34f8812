# More devices in gres.conf than there are cards, as with MIG. Slurm is real; the node is an imagined
# /sys and /proc, and its device files are stand-ins.

load steps

# put FILE TEXT, in the imagined machine.
put() {
    mkdir -p "$(dirname "$ROOT/$1")"
    printf '%b\n' "$2" > "$ROOT/$1"
}

# Two sockets of four cores and two cards. As on real machines, the cards' files are not numbered
# in PCI order: /dev/nvidia0 and 1 are on the second socket.
imagine_machine() {
    local masks=(0f f0) cpu card device path
    put sys/devices/system/cpu/online 0-7
    for cpu in {0..7}; do
        path=sys/devices/system/cpu/cpu$cpu/topology
        put "$path/core_cpus" "$(printf %x $((1 << cpu)))"
        put "$path/package_cpus" "${masks[cpu / 4]}"
    done
    mkdir -p "$ROOT/sys/bus/pci/devices"
    for card in {0..3}; do
        device=0000:1$card:00.0
        path=devices/pci0000:1$card/$device
        put "sys/$path/class" 0x030200
        put "sys/$path/vendor" 0x10de
        put "sys/$path/device" 0x20b0
        put "sys/$path/local_cpus" "${masks[card / 2]}"
        ln -s "../../../$path" "$ROOT/sys/bus/pci/devices/$device"
        put "proc/driver/nvidia/gpus/$device/information" "Device Minor: \t $((3 - card))"
    done
}

# start_sliced OPTION...: the options give gres.conf's eight devices.
start_sliced() {
    ROOT=$BATS_TEST_TMPDIR/root
    imagine_machine
    start_cluster -n 1 -t task/none -e "HWLOC_FSROOT=$ROOT" -c GresTypes=gpu \
        -s "Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 Gres=gpu:8" \
        -p "required $PLUGIN default=verbose,threads=1" "$@"
}

teardown() {
    stop_cluster
}

# step GPUS ARGUMENT... runs `where` in a job that has every core and that many slices.
step() {
    launch salloc --quiet -n8 --gres="gpu:$1" srun "${@:2}" "$WHERE" CUDA_VISIBLE_DEVICES
}

# Prints "SLICE:SOCKET" for each task, in the order of the slices.
slices_and_sockets() {
    paste -d : <(cut -d ' ' -f 4 <<< "$output") <(table_rows | awk '{ print int($2 / 4) }') |
        sort -n | xargs
}

@test "each task gets a slice, beside the card that gres.conf names" {
    local options=() slice
    for slice in {0..7}; do
        options+=(-d "nvidia$((slice / 2))" -d "nvidia-cap$slice"
            -g "Name=gpu MultipleFiles=/dev/nvidia$((slice / 2)),/dev/nvidia-cap$slice")
    done
    start_sliced "${options[@]}"

    step 8 -n8 --bind-policy=gpu=split
    assert_success
    assert_equal "$(slices_and_sockets)" '0:1 1:1 2:1 3:1 4:0 5:0 6:0 7:0'
    step 2 -n2 --bind-policy=gpu=split
    assert_equal "$(slices_and_sockets)" '0:1 1:1'

    # Slurm's own binding is kept, and the CPUs follow it.
    step 8 -n2 --gpu-bind=map_gpu:1,6 --bind-policy=auto
    assert_fields 4 1 6
    assert_equal "$(slices_and_sockets)" '1:1 6:0'
}

@test "slices of unknown cards are divided too, and the plan says what it lacks" {
    local options=() slice
    for slice in {0..7}; do
        options+=(-d "slice$slice")
    done
    start_sliced "${options[@]}" -g 'Name=gpu File=/dev/slice[0-7]'

    step 8 -n4 --bind-policy=gpu=split
    assert_fields 4 0,1 2,3 4,5 6,7
    assert_said 1 'the card of 8 GPU slices is not known'
}

@test "tasks that cannot see every device file, as in a container, are not all put beside the first" {
    start_sliced -g 'Name=gpu File=/dev/nvidia[0-7]' -dnvidia{0..7}
    in_cluster sh -c 'umount --no-mtab /dev/nvidia7 && rm /dev/nvidia7'
    launch salloc --quiet -n8 --gres=gpu:8 srun -n2 --gpu-bind=map_gpu:0 true
    assert_success
    assert_said 1 "which GPUs each one has cannot be told"
}
