# The configuration of a private cluster: the settings that its options change, and their files.

readonly CONTROLLER_PORT=16817
# The guest sets this to v1 or v2.
GUEST_CGROUP=${GUEST_CGROUP-}

dir=
plugstack_lines=()
slurm_lines=()
gres_lines=()
cgroup_lines=()
slurmd_variables=()
node_spec=
if [[ -n $GUEST_CGROUP ]]; then
    nodes=1
    task_plugin=task/affinity,task/cgroup
    proctrack_plugin=proctrack/cgroup
else
    nodes=2
    task_plugin=task/affinity
    proctrack_plugin=proctrack/linuxproc
fi

# Keeps the last line for each key, as Slurm complains of a repeat in every command, and drops
# keys with no value.
last_wins() {
    tac | awk -F= '($1 ~ /^(NodeName|PartitionName)$/ || !seen[tolower($1)]++) && $2 != ""' | tac
}

detect_node() {
    env "${slurmd_variables[@]}" slurmd -C |
        grep -oE '(Boards|SocketsPerBoard|CoresPerSocket|ThreadsPerCore)=[0-9]+' | xargs
}

default_cgroup_lines() {
    if [[ -n $GUEST_CGROUP ]]; then
        lines "CgroupPlugin=cgroup/$GUEST_CGROUP" IgnoreSystemd=yes ConstrainCores=yes
    elif [[ $(slurmd -V) =~ \ 2[23]\. ]]; then
        # Before 24.05 slurmd always loads a cgroup plugin; v1 does nothing unless it is used.
        echo CgroupPlugin=cgroup/v1
    else
        echo CgroupPlugin=disabled
    fi
}

default_slurm_lines() {
    local user node
    user=$(id -un)
    cat << END
ClusterName=lab
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$CONTROLLER_PORT
SlurmUser=$user
SlurmdUser=$user
AuthType=auth/munge
CredType=cred/munge
AuthInfo=socket=$dir/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool-%n
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd-%n.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd-%n.log
PlugStackConfig=$dir/plugstack.conf
TmpFS=$dir/tmp-%n
MailProg=/bin/true
MpiDefault=none
ProctrackType=$proctrack_plugin
TaskPlugin=$task_plugin
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1
SlurmdParameters=config_overrides
MaxTasksPerNode=4096
MessageTimeout=60
ReturnToService=2
END
    for ((node = 1; node <= nodes; node++)); do
        echo "NodeName=n$node NodeHostname=n$node NodeAddr=127.0.0.1 Port=$((17000 + node))" \
            "RealMemory=1000 $node_spec"
    done
    echo 'PartitionName=all Nodes=ALL Default=YES State=UP'
}

write_configuration() {
    local node
    [[ -n $node_spec ]] || node_spec=$(detect_node)
    mkdir "$dir/state"
    for ((node = 1; node <= nodes; node++)); do
        mkdir "$dir/spool-n$node"
        # PMIx needs one for each node.
        mkdir -m 1777 "$dir/tmp-n$node"
    done
    head -c 128 /dev/urandom | install -m 600 /dev/stdin "$dir/munge.key"
    lines "${plugstack_lines[@]}" > "$dir/plugstack.conf"
    lines "${gres_lines[@]}" > "$dir/gres.conf"
    lines "${slurmd_variables[@]}" > "$dir/slurmd.env"
    lines "$(default_cgroup_lines)" "${cgroup_lines[@]}" | last_wins > "$dir/cgroup.conf"
    lines "$(default_slurm_lines)" "${slurm_lines[@]}" | last_wins > "$dir/slurm.conf"
}
