"""Job scripts from a seed. They are mostly ones that Slurm accepts, on the guest's one node."""

import math
import random
from dataclasses import dataclass, field

import machine
from outcome import Script

DISTRIBUTIONS = ["block", "cyclic", "block:block", "block:cyclic", "block:fcyclic"]
HINTS = ["nomultithread", "nomultithread", "multithread", "compute_bound"]
GPU_BINDINGS = ["closest", "closest", "single:1", "none", "per_task:1"]


@dataclass
class Job:
    tasks: int
    cpus_per_task: int = 0
    cpus: int = 0  # at least this many
    gpus: int = 0
    gpus_per_task: int = 0
    options: list[str] = field(default_factory=list)


class Generator(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def maybe(self, probability: float, name: str, values: list[str]) -> list[str]:
        return [f"{name}={self.choice(values)}"] if self.chance(probability) else []

    def add_gpus(self, job: Job, free_cpus: int, free_gpus: int) -> None:
        if job.tasks <= free_gpus and self.chance(0.6):
            job.gpus_per_task = self.randint(1, free_gpus // job.tasks)
            job.gpus = job.tasks * job.gpus_per_task
            job.options.append(f"--gpus-per-task={job.gpus_per_task}")
        else:
            job.gpus = self.choice([free_gpus, self.randint(1, free_gpus)])
            spelling = self.choice(["--gres=gpu:", "--gpus=", "--gpus-per-node="])
            job.options.append(f"{spelling}{job.gpus}")
        if not job.cpus_per_task and job.tasks <= job.gpus and self.chance(0.5):
            each = self.randint(1, free_cpus // job.gpus)
            job.cpus = each * job.gpus
            job.options.append(f"--cpus-per-gpu={each}")

    def job(self, free_cpus: int, free_gpus: int) -> Job:
        alone = free_cpus == machine.CPUS
        hint = self.maybe(0.15, "--hint", HINTS[:-1])
        if hint == ["--hint=nomultithread"]:
            free_cpus //= machine.THREADS
        job = Job(self.choice([n for n in (1, 2, 2, 3, 3, 4, 4, 4, 5, 6, 8) if n <= free_cpus]))
        job.options = ["-N1", self.choice(["-n", "--ntasks-per-node="]) + str(job.tasks), *hint]
        if self.chance(0.55):
            job.cpus_per_task = self.choice([free_cpus // job.tasks,
                                             self.randint(1, free_cpus // job.tasks)])
            job.options.append(f"-c{job.cpus_per_task}")
        job.cpus = job.tasks * max(job.cpus_per_task, 1)
        if self.chance(0.5):
            self.add_gpus(job, free_cpus, free_gpus)
        if alone and self.chance(0.45):
            job.cpus = free_cpus
            job.options.append("--exclusive")
        job.options += self.maybe(0.1, "--distribution", DISTRIBUTIONS)
        return job

    def step(self, job: Job) -> str:
        options = []
        tasks = job.tasks
        if self.chance(0.4):
            tasks = max(self.randint(1, job.tasks), self.randint(1, job.tasks))
            options.append(f"-n{tasks}")
        if self.chance(0.4):
            size = self.choice([job.cpus_per_task or 1, self.randint(1, job.cpus // tasks)])
            # Slurm waits for ever for whole cores that the node lacks, and takes no -c together
            # with --cpus-per-gpu.
            if (math.ceil(size / machine.THREADS) * tasks <= machine.CORES
                    and not any(word.startswith("--cpus-per-gpu") for word in job.options)):
                options.append(f"-c{size}")
        if self.chance(0.35):
            options.append(self.choice(["--exact", "--exclusive", "--overlap"]))
        if self.chance(0.15):
            options.append(f"-m {self.choice(DISTRIBUTIONS)}")
        if job.gpus and self.chance(0.4):
            options.append(f"--gpu-bind={self.choice(GPU_BINDINGS)}")
        elif not job.gpus_per_task and tasks <= job.gpus and self.chance(0.3):
            options.append("--gpus-per-task=1")
        options += (self.maybe(0.12, "--hint", HINTS)
                    or self.maybe(0.08, "--cpu-bind", ["cores", "threads", "sockets", "none"]))
        options += self.maybe(0.06, "--mem-bind", ["local"])
        return " ".join(["srun", *options, "./app"])

    def script(self) -> str:
        lines = ["#!/bin/bash"]
        free_cpus, free_gpus = machine.CPUS, machine.GPUS
        if self.chance(0.2):
            cpus, gpus = self.choice([2, 4, 6]), self.randint(0, 1)
            lines.append(f"# neighbour: -n1 -c{cpus}" + " --gres=gpu:1" * gpus)
            free_cpus, free_gpus = free_cpus - cpus, free_gpus - gpus
        if self.chance(0.5):
            lines.append("# submit: salloc")
        job = self.job(free_cpus, free_gpus)
        lines.append(" ".join(["#SBATCH", *job.options]))
        if self.chance(0.4):
            threads = [1, job.cpus_per_task or 2, job.cpus // job.tasks, self.randint(2, 8)]
            lines.append(f"export OMP_NUM_THREADS={self.choice(threads)}")
        return "\n".join([*lines, self.step(job), ""])


def generate(seed: int) -> Script:
    return Script(f"seed {seed}", Generator(seed).script())
