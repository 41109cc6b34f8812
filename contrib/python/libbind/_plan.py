"""Plans, as plain objects."""
import ctypes
import json
import os
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, Dict, Iterable, Mapping, Optional, Sequence, Tuple, Union

from . import _library as c

Numbers = Union[str, Iterable[int]]


@dataclass(frozen=True)
class Task:
    """What one task is given. CPUs and NUMA nodes go by their OS numbers."""

    task: int
    cpus: Tuple[int, ...]
    threads: int
    memory_policy: str
    memory_nodes: Tuple[int, ...]
    gpus: Tuple[str, ...]
    nics: Tuple[str, ...]
    env: Dict[str, Optional[str]]
    """The changes to the environment. None removes a variable."""


@dataclass(frozen=True)
class Plan:
    """A node's tasks. Printed, it is the table of `bind-policy plan`."""

    policy: str
    tasks: Tuple[Task, ...]
    notes: Tuple[str, ...]
    table: str = field(repr=False)

    def __str__(self) -> str:
        return self.table.rstrip("\n")


def write_list(numbers: Optional[Numbers]) -> Optional[str]:
    if isinstance(numbers, int):
        raise c.InvalidError(f"a list such as '0-3' or range(4) is needed, not the count {numbers}")
    return numbers if numbers is None or isinstance(numbers, str) else ",".join(map(str, numbers))


def _read_list(text: str) -> Tuple[int, ...]:
    ranges = (item.split("-") for item in text.split(",") if item)
    return tuple(number for ends in ranges for number in range(int(ends[0]), int(ends[-1]) + 1))


def read_task(task: Dict[str, Any]) -> Task:
    return Task(task["task"], _read_list(task["cpus"]), task["threads"], task["memory"]["policy"],
                _read_list(task["memory"]["nodes"]), tuple(task["gpus"]), tuple(task["nics"]),
                task["env"])


def read_json(address: int) -> Any:
    return json.loads(c.take_text(c.plan_json(address)))


def plan(policy: str = "auto", tasks: int = 1, *,
         topology: Union[str, "os.PathLike[str]", None] = None,
         cpus_per_task: Optional[int] = None,
         cpus: Optional[Numbers] = None,
         gpus: Optional[Numbers] = None,
         contexts: Union[int, Sequence[int], None] = None,
         env: Optional[Mapping[str, str]] = None) -> Plan:
    """Plans a node's tasks, and changes nothing.

    The arguments are those of `bind-policy plan`. `topology` is an hwloc XML file or a synthetic
    description; without one, the step has this machine and the caller's CPUs. `env` stands for the
    job's environment, and is the caller's by default.
    """
    with ExitStack() as stack:
        words = c.policy_parse(None, c.text(policy))
        stack.callback(c.policy_free, words)
        step = c.step_new(c.number("tasks", tasks))
        stack.callback(c.step_free, step)
        node = c.node_discover(None) if topology is None else c.node_load(c.text(topology))
        stack.callback(c.node_free, node)

        if contexts is not None:
            counts = [c.number("contexts", count)
                      for count in ([contexts] if isinstance(contexts, int) else contexts)]
            c.node_set_contexts(node, (ctypes.c_uint * len(counts))(*counts), len(counts))
        if topology is None:
            c.step_inherit(step)
        variables = os.environ if env is None else env
        c.step_set_environment(step, c.strings(f"{name}={variables[name]}" for name in variables))
        c.step_set_number(step, c.STEP_CPUS_PER_TASK, c.number("cpus_per_task", cpus_per_task or 0))
        for part, numbers in ((c.STEP_CPUS, cpus), (c.STEP_GPUS, gpus)):
            if numbers is not None:
                c.step_set_text(step, part, c.text(write_list(numbers)))

        made = c.plan_new(node, words, step)
        stack.callback(c.plan_free, made)
        result, table = read_json(made), c.take_text(c.plan_table(made))
    return Plan(result["policy"], tuple(map(read_task, result["tasks"])), tuple(result["notes"]),
                table)
