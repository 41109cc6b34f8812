"""The rules of "do no harm", which judge what a step got against what stock Slurm gave it.

They know the machine, the script and the two outcomes, and nothing of how the plugin plans. Each
returns what is wrong, or None. The scripts give no policy of their own.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import machine
from machine import Cpus
from outcome import Options, Outcome, Script, Step, Task, numbers, option, spell

# These differ between any two runs of a script, so only their presence is compared.
VOLATILE = {
    "SLURM_JOBID", "SLURM_JOB_ID", "SLURM_JOB_START_TIME", "SLURM_JOB_END_TIME", "SLURM_STEPID",
    "SLURM_STEP_ID", "SLURM_SRUN_COMM_PORT", "SLURM_STEP_LAUNCHER_PORT", "SLURM_TASK_PID",
    "SLURM_PTY_PORT", "SLURM_JOB_SLUID",
}
# These spell out Slurm's masks, and go where the plugin has chosen the masks.
MASK_VARIABLES = {
    "SLURM_CPU_BIND", "SLURM_CPU_BIND_LIST", "SLURM_CPU_BIND_TYPE", "SLURM_CPU_BIND_VERBOSE",
}
# All that `auto` may add on a node without Omni-Path, besides variables named LIBBIND_*.
AUTO_VARIABLES = {"OMP_NUM_THREADS"}


@dataclass
class Pair:
    job: Options
    stock: Step
    ours: Step

    def tasks(self) -> Iterator[tuple[Task, Task]]:
        return zip(self.stock.tasks, self.ours.tasks)

    def given(self, *names: str) -> str | None:
        """The step's option, or else the job's."""
        return option(self.stock.options, *names) or option(self.job, *names)

    @property
    def kept(self) -> bool:
        return self.ours.masks == self.stock.masks

    @property
    def same_masks_in_any_order(self) -> bool:
        return Counter(self.ours.masks) == Counter(self.stock.masks)

    @property
    def user_bound(self) -> bool:
        binding = option(self.stock.options, "--cpu-bind") or ""
        return bool(set(binding.split(",")) - {"", "verbose", "quiet"})

    @property
    def user_placed(self) -> bool:
        """Whether any option says where tasks go, and so excuses them from being beside a GPU."""
        distribution = self.given("-m", "--distribution") or ""
        return (self.user_bound or ":" in distribution or "plane" in distribution
                or bool(self.given("--ntasks-per-socket") or self.given("--mem-bind")))

    @property
    def is_left_alone(self) -> bool:
        special = {"--pty", "--multi-prog", "--external-launcher"}
        return len(self.stock.tasks) == 1 or bool(special & set(self.stock.options))

    @property
    def usable_cpus(self) -> int:
        one_thread = self.stock.variable("SLURM_THREADS_PER_CORE") == "1"
        return len(self.stock.cpus) // (machine.THREADS if one_thread else 1)

    @property
    def size(self) -> int:
        """The step's own -c, or 0."""
        return int(option(self.stock.options, "-c", "--cpus-per-task")
                   or self.stock.variable("SRUN_CPUS_PER_TASK") or 0)

    @property
    def floor(self) -> int:
        gpus = frozenset().union(*(task.gpus for task in self.stock.tasks))
        gpus_each = int(self.given("--gpus-per-task") or len(gpus) >= len(self.stock.tasks))
        return max(int(option(self.job, "-c", "--cpus-per-task") or 0),
                   int(self.given("--cpus-per-gpu") or 0) * gpus_each,
                   int(self.stock.variable("OMP_NUM_THREADS") or 0))


def are_disjoint(sets: list[frozenset[int]]) -> bool:
    return sum(map(len, sets)) == len(frozenset().union(*sets))


def have_own_gpus(step: Step) -> bool:
    return len({task.gpus for task in step.tasks}) > 1


def is_beside(cpus: Cpus, gpus: frozenset[int]) -> bool:
    return machine.sockets_of_cpus(cpus) <= machine.sockets_of_gpus(gpus)


def count_beside(step: Step) -> int:
    return sum(is_beside(task.cpus, task.gpus) for task in step.tasks)


def changed_variables(pair: Pair, rebound: bool) -> Iterator[tuple[str, str | None, str | None]]:
    for stock, ours in pair.tasks():
        for name in sorted({*stock.environment, *ours.environment}):
            before, after = stock.environment.get(name), ours.environment.get(name)
            is_volatile = name in VOLATILE and None not in (before, after)
            is_stale = name in MASK_VARIABLES and rebound and after is None
            if before != after and not is_volatile and not is_stale:
                yield name, before, after


def same_gpus(pair: Pair) -> str | None:
    for stock, ours in pair.tasks():
        if stock.opens != ours.opens:
            return f"task {ours.rank} opens GPUs {spell(ours.opens)}, not {spell(stock.opens)}"
    return None


def same_memory(pair: Pair) -> str | None:
    """--mem-bind=local means the NUMA nodes of the CPUs that the task ends up on."""
    for stock, ours in pair.tasks():
        mode, nodes = stock.memory
        if nodes and ours.cpus != stock.cpus and pair.given("--mem-bind") == "local":
            nodes = sum(1 << socket for socket in machine.sockets_of_cpus(ours.cpus))
        if ours.memory != (mode, nodes):
            return f"task {ours.rank} has the memory policy {ours.memory}, not {(mode, nodes)}"
    return None


def same_environment(pair: Pair) -> str | None:
    changes = {f"{name}: {before} became {after}"
               for name, before, after in changed_variables(pair, rebound=not pair.kept)}
    return "; ".join(sorted(changes)) or None


def only_trades(pair: Pair) -> str | None:
    if pair.kept:
        return None
    if not pair.same_masks_in_any_order:
        return "the masks are not Slurm's"
    if not (are_disjoint(pair.stock.masks) and have_own_gpus(pair.stock)):
        return "tasks traded masks, but do not each have their own mask and GPUs"
    if count_beside(pair.ours) <= count_beside(pair.stock):
        return "the trade put no more tasks beside their GPUs"
    return None


def best_trade(pair: Pair) -> str | None:
    """Judges the plain case, in which each mask and each task's GPUs are on one socket."""
    have = Counter(map(machine.sockets_of_cpus, pair.stock.masks))
    want = Counter(machine.sockets_of_gpus(task.gpus) for task in pair.stock.tasks)
    if (pair.user_placed or pair.is_left_alone or not are_disjoint(pair.stock.masks)
            or not have_own_gpus(pair.stock) or any(len(sockets) != 1 for sockets in have + want)
            or len(set(map(len, pair.stock.masks))) > 1):
        return None
    best, got = (have & want).total(), count_beside(pair.ours)
    return f"{got} tasks are beside their GPUs, where a trade gives {best}" if got < best else None


def users_binding(pair: Pair) -> str | None:
    return "--cpu-bind was overridden" if pair.user_bound and not pair.kept else None


def own_cpus(pair: Pair) -> str | None:
    for stock, ours in pair.tasks():
        if ours.cpus != stock.cpus and not ours.cpus <= pair.stock.cpus:
            return f"task {ours.rank} is outside the step's CPUs, {spell(pair.stock.cpus)}"
    return None


def left_alone(pair: Pair) -> str | None:
    if not (pair.is_left_alone or option(pair.stock.options, "--cpu-bind") == "none"):
        return None
    if not pair.kept:
        return "the step should keep Slurm's masks"
    if pair.ours.variable("OMP_NUM_THREADS") != pair.stock.variable("OMP_NUM_THREADS"):
        return "the step should get no thread count"
    return None


def only_adds_threads(pair: Pair) -> str | None:
    """Keeps every variable of the user's and of Slurm's, hides no GPU, pins no thread and names no
    adapter."""
    rebound = not (pair.is_left_alone or pair.user_bound)
    changes = {f"{name}: {before} became {after}"
               for name, before, after in changed_variables(pair, rebound)
               if before is not None or not (name in AUTO_VARIABLES or name.startswith("LIBBIND_"))}
    return "; ".join(sorted(changes)) or None


def threads_fit(pair: Pair) -> str | None:
    for stock, ours in pair.tasks():
        threads = int(ours.environment.get("OMP_NUM_THREADS", 0))
        if "OMP_NUM_THREADS" not in stock.environment and threads > len(ours.cpus):
            return f"task {ours.rank} is told to run {threads} threads on {len(ours.cpus)} CPUs"
    return None


def enough_cpus(pair: Pair) -> str | None:
    need = pair.size or pair.floor
    if need < 2 or pair.same_masks_in_any_order:
        return None
    if need * len(pair.stock.tasks) > pair.usable_cpus:
        return None if pair.size else f"{need} CPUs a task do not fit, yet the masks changed"
    for task in pair.ours.tasks:
        if len(task.cpus) < need:
            return f"task {task.rank} has {len(task.cpus)} CPUs, where the job asked for {need}"
    return None


def no_new_sharing(pair: Pair) -> str | None:
    room = max(pair.size, 1) * len(pair.stock.tasks) <= pair.usable_cpus
    if room and not pair.same_masks_in_any_order and not are_disjoint(pair.ours.masks):
        return "tasks share CPUs, though the step has enough"
    return None


def same_socket(pair: Pair) -> str | None:
    """Scripts choose a GPU by SLURM_LOCALID, counting on the socket that Slurm gives each rank."""
    if len(set(pair.stock.masks)) == 1 or not any(task.gpus for task in pair.stock.tasks):
        return None
    if have_own_gpus(pair.stock) and count_beside(pair.ours) > count_beside(pair.stock):
        return None
    for stock, ours in pair.tasks():
        if not machine.sockets_of_cpus(ours.cpus) <= machine.sockets_of_cpus(stock.cpus):
            return f"task {ours.rank} left the socket that Slurm chose, to no task's gain"
    return None


def beside_gpus(pair: Pair) -> str | None:
    """No fewer tasks are beside their own GPUs, and all are where each socket has the cores."""
    if not have_own_gpus(pair.stock):
        return None
    got, before = count_beside(pair.ours), count_beside(pair.stock)
    # The floor outranks nearness, so it excuses a task that Slurm had left below it.
    if got < before and all(len(mask) >= pair.floor for mask in pair.stock.masks):
        return f"{got} tasks are beside their GPUs, where Slurm had {before}"
    if pair.kept and (pair.user_placed or pair.is_left_alone) or got == len(pair.ours.tasks):
        return None
    need: Counter[int] = Counter()
    for task in pair.ours.tasks:
        for socket in machine.sockets_of_gpus(task.gpus):
            need[socket] += len(machine.cores_of_cpus(task.cpus))
    have = Counter(socket for core in machine.cores_of_cpus(pair.stock.cpus)
                   for socket in machine.sockets_of_cpus(frozenset([core * machine.THREADS])))
    return f"only {got} tasks are beside their GPUs, with room for all" if need <= have else None


Rule = Callable[[Pair], str | None]
RULES: dict[str, list[Rule]] = {
    "safe": [same_gpus, same_memory, same_environment, users_binding, only_trades, best_trade],
    "auto": [same_gpus, same_memory, only_adds_threads, users_binding, own_cpus, left_alone,
             threads_fit, enough_cpus, no_new_sharing, same_socket, beside_gpus],
}


@dataclass
class Fault:
    mode: str
    rule: str
    text: str


def describe(step: Step) -> str:
    return " | ".join(spell(task.cpus) + (f" (GPU {spell(task.gpus)})" if task.gpus else "")
                      for task in step.tasks)


def shape(outcome: Outcome) -> list[tuple[str, list[str]]]:
    return [(step.name, [task.arguments for task in step.tasks]) for step in outcome.steps()]


def judge_mode(mode: str, script: Script, stock: Outcome, ours: Outcome) -> Iterator[Fault]:
    if ours.status != stock.status:
        yield Fault(mode, "same_status", f"{ours.status}, not {stock.status}\n{ours.messages}")
    if mode == "safe" and "bind-policy" in ours.messages:
        yield Fault(mode, "silent", ours.messages)
    if shape(ours) != shape(stock):
        yield Fault(mode, "same_tasks", f"{shape(ours)}, not {shape(stock)}")
        return
    for pair in (Pair(script.options, *steps) for steps in zip(stock.steps(), ours.steps())):
        for rule in RULES[mode]:
            if text := rule(pair):
                yield Fault(mode, rule.__name__, f"{text}\n{pair.stock.name}\n"
                            f"stock: {describe(pair.stock)}\n{mode}:  {describe(pair.ours)}")


def judge_predictions(safe: Outcome, auto: Outcome) -> Iterator[Fault]:
    for recorded, bound in zip(safe.steps(), auto.steps()):
        predicted = safe.predicted.get(recorded.variable("SLURM_STEP_ID"), [])
        if recorded.command and list(map(numbers, predicted)) != bound.masks:
            yield Fault("safe", "predicts_auto", f"report says {predicted}\n{bound.name}\n"
                        f"auto:  {describe(bound)}")


def are_comparable(outcomes: dict[str, Outcome]) -> bool:
    """Slurm rotates the cores of steps that oversubscribe, so a second run may get other ones."""
    cpus = [[step.cpus for step in outcome.steps()] for outcome in outcomes.values()]
    return all(len(some) != len(cpus[0]) or some == cpus[0] for some in cpus)


def judge(script: Script, outcomes: dict[str, Outcome]) -> list[Fault]:
    faults = [fault for mode in RULES
              for fault in judge_mode(mode, script, outcomes["stock"], outcomes[mode])]
    if shape(outcomes["safe"]) == shape(outcomes["auto"]):
        faults += judge_predictions(outcomes["safe"], outcomes["auto"])
    return faults
