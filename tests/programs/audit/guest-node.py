#!/usr/bin/env python3
"""Prints the topology of the guest, with an imagined NVIDIA GPU on each socket."""

import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "fixtures"))
import generate as g  # noqa: E402


def socket(number: int) -> object:
    cores = (g.core(core, g.block(core, 2)) for core in g.block(number, 4))
    gpu = g.host_bridge(0x10 + 0x70 * number, g.nvidia())
    return g.package(number, g.memory(number), *cores, gpu)


print(g.machine(socket(0), socket(1)))
