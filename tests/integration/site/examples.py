#!/usr/bin/env python3
"""Checks the policies and commands that the documents print. docs/testing.md has the rules.

    examples.py policies DOCUMENT...    each must parse
    examples.py commands DOCUMENT...    each must run, or say why not; do this inside a cluster
    examples.py node                    prints the topology of that cluster's nodes
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("BUILD_DIR", SOURCE / "build"))
LAUNCHERS = {"bind-policy", "srun", "sbatch", "salloc", "mpirun"}
RUNNABLE = LAUNCHERS | set("cat cc echo export grep head jq lstopo sort tail wait".split())
EXCUSE = re.compile(r"(?:<!--|;) (tested by|not run): (.+?)(?: -->)?$")
OPTION = re.compile(r"""(?:--bind-policy=|\bdefault(?:\.\w+)?=|\bwhole-node=)"""
                    r"""(?:'([^'\n]*)'|"([^"\n]*)"|([^\s`*)]*))""")
SECONDS = 120


class Fault(Exception):
    pass


@dataclass
class Command:
    text: str
    output: list = field(default_factory=list)

    @property
    def fails(self):
        return self.text.endswith("# fails")

    def programs(self):
        lexer = shlex.shlex(re.sub(r"\\\n|<<.*(?:\n.*)*", " ", self.text), posix=True,
                            punctuation_chars="|&;")
        lexer.whitespace_split = True
        starts = True
        for word in lexer:
            if starts and not re.match(r"\w+=", word):
                starts = False
                yield word
            starts |= word in ("|", "||", "&", "&&", ";")

    def is_complete(self):
        here = re.search(r"<<-? *['\"]?(\w+)", self.text)
        if here:
            return self.text.endswith("\n" + here[1])
        try:
            list(self.programs())
        except ValueError:
            return False
        return not self.text.endswith(("\\", "|", "&&"))


@dataclass
class Block:
    place: str
    language: str
    before: str
    lines: list

    def commands(self):
        prompted = self.language in ("console", "manual")
        found = []
        for line in self.lines if prompted or self.language == "sh" else []:
            if found and not found[-1].is_complete():
                found[-1].text += "\n" + line
            elif not prompted or line.startswith("$ "):
                found.append(Command(line.removeprefix("$ ")))
            elif found:
                found[-1].output.append(line)
        return found


def blocks(path):
    block, before = None, ""
    for number, line in enumerate(path.read_text().splitlines(), 1):
        fence = re.match(r"(\s*)```(\w*)", line)
        if fence and block:
            yield block
            block = None
        elif fence:
            indent = fence[1]
            language = "manual" if path.suffix == ".scd" else fence[2]
            block = Block(f"{path}:{number}", language, before, [])
        elif block:
            line = line.removeprefix(indent)
            block.lines.append(re.sub(r"\\(.)", r"\1", line) if path.suffix == ".scd" else line)
        before = line.strip() or before


def policies(path):
    """Yields the options' values, and each stretch of code type that starts as a policy does."""
    table = subprocess.check_output(["bind-policy", "plan", "help"], text=True)
    keys = "|".join(set(re.findall(r"([a-z]+)=", table)))
    span = re.compile(rf"([`*])((?:[a-z]+,)*(?:{keys})=[^`*\s]*)\1")
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if line.endswith("# fails"):
            continue
        found = ["".join(groups) for groups in OPTION.findall(line)]
        for policy in found + [match[2] for match in span.finditer(line)]:
            words = policy.rstrip(".;:'\"").split(",")
            words = [word for word in words if not re.search(r"[A-Z|$]|=$|\.\.", word)]
            if any(words):
                yield f"{path}:{number}", ",".join(words)


def check_policy(policy):
    run = subprocess.run(["bind-policy", "plan", "--", policy, "help"], capture_output=True,
                         text=True)
    if run.returncode:
        raise Fault(run.stderr)
    return "parsed"


def furnish(directory, script):
    """Makes the files that the script names, and returns the stand-in topologies among them."""
    (directory / "build").symlink_to(BUILD)
    stand_ins = []
    for name in set(re.findall(r"(?<![\w/.])(\./[\w.-]+|[\w-]+\.(?:sh|xml))(?![\w/])", script)):
        path, fixture = directory / name, BUILD / "tests/fixtures" / name
        if re.search(rf"lstopo.* {re.escape(name)}", script):
            stand_ins.append(name)
        elif fixture.is_file():
            path.write_bytes(fixture.read_bytes())
        elif path.suffix == ".xml":
            path.write_text(node())
            stand_ins.append(name)
        else:
            path.write_text("#!/bin/sh\n" + ("srun true\n" if path.suffix == ".sh" else ""))
            path.chmod(0o755)
    return stand_ins


def run_commands(commands):
    lines = [f"if {command.text}\nthen echo 'this should fail'; exit 1; fi" if command.fails
             else command.text for command in commands]
    script = "\n".join(["#!/bin/bash -e", *lines, "wait", ""])
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        stand_ins = furnish(directory, script)
        (directory / "example").write_text(script)
        shell = ["sbatch"] if "\n#SBATCH" in script else ["bash", "-e", "-o", "pipefail"]
        run = subprocess.run(["timeout", str(SECONDS), *shell, "example"], cwd=directory, text=True,
                             stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                             stderr=subprocess.STDOUT, env={**os.environ, "SBATCH_WAIT": "1"})
    if run.returncode:
        raise Fault(f"exit status {run.returncode} from:\n{script}{run.stdout}")
    for command in commands:
        if "--topology" in command.text and not any(name in command.text for name in stand_ins):
            for line in command.output:
                if "..." not in line and line.strip() not in run.stdout:
                    raise Fault(f"it shows '{line}', but the command prints:\n{run.stdout}")


def check_block(block):
    excuse = EXCUSE.match(block.before)
    if excuse:
        if excuse[1] == "tested by" and not (SOURCE / excuse[2]).is_file():
            raise Fault(f"{excuse[2]} does not exist")
        return excuse[1]
    commands = block.commands()
    if not commands:
        for line in block.lines:
            word = line.removeprefix("$ ").partition(" ")[0]
            if word in LAUNCHERS or line.startswith("$ ") or block.language in ("bash", "shell"):
                raise Fault(f"cannot classify '{line}': use an sh fence, or a $ prompt")
        return "no command"
    for command in commands:
        if not command.is_complete():
            raise Fault(f"cannot classify '{command.text}': it does not end")
        for program in command.programs():
            if program not in RUNNABLE and not re.fullmatch(r"\./[\w.-]+", program):
                raise Fault(f"cannot classify '{program}': say which test runs it, or why none can")
    run_commands(commands)
    return "ran"


def node():
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(SOURCE / "tests/fixtures"))
    import generate as g

    def socket(i):
        gpus = (g.host_bridge(0x80 * i + 0x10 * n, g.nvidia()) for n in (1, 2))
        unit = [] if i else [g.host_bridge(0x40, g.omni_path(g.openfabrics_entry("hfi1_0", 4)))]
        return g.package(i, g.memory(i), g.l3(*g.cores(g.block(i, 32), 64)), *gpus, *unit)

    return g.machine(socket(0), socket(1))


def main(what, *names):
    if what == "node":
        print(node())
        return 0
    paths = list(map(Path, names))
    if what == "policies":
        check, items = check_policy, [item for path in paths for item in policies(path)]
    else:
        check, items = check_block, [(one.place, one) for path in paths for one in blocks(path)]
    faults = 0
    for place, item in items:
        try:
            print(f"{place}: {check(item)}", flush=True)
        except Fault as fault:
            print(f"{place}: FAULT: {fault}", flush=True)
            faults += 1
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
