"""What a job script did, as its tasks saw it."""

import re
import shlex
from collections import defaultdict
from dataclasses import dataclass, field

import machine
from machine import Cpus

Options = list[str]


def numbers(text: str) -> frozenset[int]:
    """Reads a list such as 0-3,8."""
    ranges = re.findall(r"(\d+)(?:-(\d+))?", text)
    return frozenset(n for low, high in ranges for n in range(int(low), int(high or low) + 1))


def spell(cpus: Cpus) -> str:
    firsts = sorted(cpu for cpu in cpus if cpu - 1 not in cpus)
    lasts = sorted(cpu for cpu in cpus if cpu + 1 not in cpus)
    return ",".join(f"{a}-{b}" if a < b else f"{a}" for a, b in zip(firsts, lasts))


def option(options: Options, *names: str) -> str | None:
    """Returns the last value given, as -c4, -c 4, --name=4 or --name 4."""
    value = None
    for word, following in zip(options, [*options[1:], ""]):
        for name in names:
            prefix = f"{name}=" if name.startswith("--") else name
            if word == name:
                value = following
            elif word.startswith(prefix):
                value = word.removeprefix(prefix)
    return value


@dataclass
class Script:
    """A job script. Besides its #SBATCH lines it can have these:

    # submit: salloc        run it under salloc with those options, not under sbatch
    # neighbour: OPTIONS    another job holds that part of the node first
    """

    name: str
    text: str

    def header(self, prefix: str) -> Options:
        return shlex.split(" ".join(re.findall(rf"^{prefix} (.*)", self.text, re.MULTILINE)))

    @property
    def options(self) -> Options:
        return self.header("#SBATCH")


@dataclass
class Task:
    arguments: str
    cpus: Cpus
    memory: tuple[int, int]  # the kernel's mode, and its mask of NUMA nodes
    opens: frozenset[int]
    environment: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> "Task":
        arguments, cpus, memory, opens, *entries = text.removesuffix("\0").split("\0")
        mode, nodes = memory.split()
        return cls(arguments, numbers(cpus), (int(mode), int(nodes, 16)), numbers(opens),
                   dict(entry.partition("=")[::2] for entry in entries))

    @property
    def gpus(self) -> frozenset[int]:
        """Under a device cgroup, those that open. Otherwise those that CUDA would show."""
        if len(self.opens) < machine.GPUS:
            return self.opens
        return numbers(self.environment.get("CUDA_VISIBLE_DEVICES", ""))

    @property
    def rank(self) -> int:
        return int(self.environment.get("SLURM_LOCALID", 0))


@dataclass
class Step:
    """The tasks of one srun in the order of their ranks, or the job script's own process."""

    tasks: list[Task]

    def variable(self, name: str) -> str:
        return self.tasks[0].environment.get(name, "")

    @property
    def command(self) -> list[str]:
        return self.variable("SLURM_WITNESS_COMMAND").splitlines()

    @property
    def options(self) -> Options:
        """srun's own, without the program's."""
        words = self.command[1:]
        programs = (i for i, word in enumerate(words) if word.startswith("./") or word == "bash")
        return words[:next(programs, None)]

    @property
    def cpus(self) -> Cpus:
        return machine.cpus_of_cores(numbers(self.variable("SLURM_WITNESS_CORES")))

    @property
    def masks(self) -> list[Cpus]:
        return [task.cpus for task in self.tasks]

    @property
    def name(self) -> str:
        return " ".join(self.command) or "the script itself"


@dataclass
class Outcome:
    status: str
    messages: str = ""
    probes: list[str] = field(default_factory=list)  # the files that the probe left
    # By step, the masks that `bind-policy report` says `auto` would give.
    predicted: dict[str, list[str]] = field(default_factory=dict)

    def steps(self) -> list[Step]:
        """In an order that does not depend on which of several steps won a race to start."""
        tasks = defaultdict(list)
        for task in map(Task.parse, self.probes):
            tasks[task.environment.get("SLURM_STEP_ID")].append(task)
        steps = [Step(sorted(some, key=lambda task: task.rank)) for some in tasks.values()]
        return sorted(steps, key=lambda step: (step.command, sorted(step.cpus),
                                               sorted(step.tasks[0].gpus)))
