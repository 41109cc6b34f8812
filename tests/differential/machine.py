#!/usr/bin/env python3
"""The guest, with devices that it does not have. slurmd reads this in place of the real topology.

    machine.py SOCKETS      prints it as hwloc XML, with the guest's cores in that many sockets

Core N is CPUs 2N and 2N+1, as in the guest, so the masks that follow from the file can be applied.
The four GPUs are divided evenly among the sockets, and each socket has an InfiniBand adapter.
"""

import sys
from pathlib import Path

CORES, THREADS, GPUS, NUMA_NODES = 8, 2, 4, 2
CPUS = CORES * THREADS
SOCKETS = 2

Cpus = frozenset[int]


def cpus_of_cores(cores: frozenset[int]) -> Cpus:
    return frozenset(cpu for cpu in range(CPUS) if cpu // THREADS in cores)


def cores_of_cpus(cpus: Cpus) -> frozenset[int]:
    return frozenset(cpu // THREADS for cpu in cpus)


def sockets_of_cpus(cpus: Cpus) -> frozenset[int]:
    return frozenset(cpu * SOCKETS // CPUS for cpu in cpus)


def sockets_of_gpus(gpus: frozenset[int]) -> frozenset[int]:
    return frozenset(gpu * SOCKETS // GPUS for gpu in gpus)


def topology(sockets: int) -> str:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "fixtures"))
    import generate as g

    def socket(i: int) -> object:
        cores = (g.core(n, g.block(n, THREADS)) for n in g.block(i, CORES // sockets))
        gpus = (g.host_bridge(0x10 + 0x10 * n, g.nvidia()) for n in g.block(i, GPUS // sockets))
        adapter = g.host_bridge(0x80 + 0x10 * i, g.infiniband(f"mlx5_{i}", g.ACTIVE))
        return g.package(i, g.l3(*cores), *gpus, adapter)

    nodes = (g.group(g.memory(i, 1), *map(socket, g.block(i, sockets // NUMA_NODES)))
             for i in range(NUMA_NODES))
    return str(g.machine(*nodes))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(topology(int(sys.argv[1])), end="")
