#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause
"""idle.py BUILD: what a preloaded agent costs with no recorder, as rows of bench.py."""
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from typing import Callable

Way = Callable[[list[str], dict[str, str]], float]


def printed_ns(command: list[str], environment: dict[str, str]) -> float:
    return float(subprocess.check_output(command, env=environment))


def cpu_ns(command: list[str], environment: dict[str, str]) -> float:
    usage = os.wait4(os.posix_spawn(command[0], command, environment), 0)[2]
    return float(usage.ru_utime + usage.ru_stime) * 1e9


def compare(work: str, way: Way, command: list[str], turns: int, agent: str) -> None:
    plain = dict(os.environ, POCL_DEVICES="basic")
    pairs = [(way(command, dict(plain, LD_PRELOAD=agent)), way(command, plain)) for _ in range(turns)]
    idle, without = (statistics.median(side) / 1e3 for side in zip(*pairs))
    ratio = statistics.median(a / b for a, b in pairs)
    print(f"| {work} | {idle:.4g} us | no agent: {without:.4g} us | {ratio:.3f} | none |", flush=True)


def main(build: str, folder: str) -> None:
    agent = shutil.copy(f"{build}/agent.so", f"{folder}/libinftrace-agent.so")
    compare("Starting a program, idle agent", cpu_ns, ["/bin/true"], 500, agent)
    compare("A tiny Arm NN layer, idle agent", printed_ns, [f"{build}/workloads/armnn_app", "chain", "50"], 9, agent)
    compare("A tiny OpenCL kernel, idle agent", printed_ns, [f"{build}/workloads/opencl_app", "chain", "50"], 9, agent)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(os.path.abspath(sys.argv[1]), temporary)
