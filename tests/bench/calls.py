#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause
"""calls.py BUILD: what following a device's node adds to system calls, as rows of bench.py."""
import os
import statistics
import subprocess
import sys
import tempfile

TURNS = 9
CALLS = 1000
WORKS = ["Any other system call, with a node followed", "An ioctl on another descriptor", "An ioctl on the node"]


def costs(command: list[str]) -> list[float]:
    return [float(line) for line in subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()]


def main(build: str) -> None:
    app = [f"{build}/workloads/device_app", "costs", str(CALLS)]
    record = [f"{build}/inftrace", "record", "-q", "--device", "/dev/ptmx", "--"]
    turns = [(costs(record + app), costs(app)) for _ in range(TURNS)]
    for index, work in enumerate(WORKS):
        ours, theirs = (statistics.median(run[index] for run in side) for side in zip(*turns))
        print(f"| {work} | {ours:.0f} ns | Untraced: {theirs:.0f} ns | {ours / theirs:.2f} | none |", flush=True)


if __name__ == "__main__":
    BUILD = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(BUILD)
