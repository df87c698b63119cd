#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause
"""readers.py BUILD: the export beside uftrace's as rows of bench.py, then a table of every reading command."""
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

BUILD = os.path.abspath(sys.argv[1])
INFTRACE = f"{BUILD}/inftrace"
GENERATOR = f"{BUILD}/workloads/big_capture"
ROUNDS = 3
SLOW_SECONDS = 2
MOST_MEGABYTES = 64
MOST_OF_UFTRACE = 0.25

SHAPES = {
    "tiny": "spans=10000 states=1",
    "huge": "spans=5000000 threads=1000 models=100 states=1",
    "long": "spans=50000000 threads=64 models=10",
    "gigabyte": "spans=80000000 threads=16 models=100 states=1",
}
# The slowest come first. Each takes the capture last, and diff takes another before it.
WHOLE = ["timeline --json", "export --format armnn", "export", "diff", "export --format chrome", "explain",
         "report", "timeline --slowest 3"]
PICKS = ["timeline -i ID", "explain -i ID", "export -i ID", "export --format chrome -i ID",
         "export --format armnn -i ID"]


class Run(NamedTuple):
    seconds: float
    megabytes: float


def run(command: list[str], output: str = os.devnull) -> Run:
    """time(1) is the parent, because a child of Python starts with Python's peak."""
    with tempfile.NamedTemporaryFile("r") as peak, open(output, "w") as out:
        start = time.monotonic()
        subprocess.run(["time", "-f", "%M", "-o", peak.name, *command], check=True, stdout=out,
                       stderr=subprocess.DEVNULL)
        return Run(time.monotonic() - start, int(peak.read()) / 1024)


def repeat(command: list[str], output: str = os.devnull) -> list[Run]:
    first = run(command, output)
    return [first] + [run(command, output) for _ in range(1 if first.seconds > SLOW_SECONDS else ROUNDS - 1)]


def spread(values: list[float], unit: str) -> str:
    return f"{statistics.median(values):.3g} {unit} ({min(values):.3g}-{max(values):.3g})"


def times(runs: list[Run]) -> str:
    return spread([each.seconds for each in runs], "s")


def memory(runs: list[Run]) -> str:
    peak = max(each.megabytes for each in runs)
    return f"{peak:.0f} MB{', missed' if peak >= MOST_MEGABYTES else ''}"


def generate(shape: str, *more: str) -> list[str]:
    return [GENERATOR, *SHAPES[shape].split(), *more]


def reading(command: str, capture: str, inference: int = 0) -> list[str]:
    words = command.replace("ID", str(inference)).split()
    other = f"{capture}-changed" if os.path.exists(f"{capture}-changed") else capture
    return [INFTRACE, *words, *{"export": ["-o", "-"], "diff": [other]}.get(words[0], []), capture]


def printed_megabytes(command: list[str]) -> float:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        return int(subprocess.run(["wc", "-c"], stdin=process.stdout, capture_output=True).stdout) / 1e6


def beside_uftrace() -> None:
    """Both have 50,000 calls with 99 inside each. Probes would take a minute to record ours."""
    run([GENERATOR, "spans=5000000"], "inftrace.data")
    run(["uftrace", "record", "--no-libcall", "--no-event", f"{BUILD}/workloads/spans-pg", "50000"])
    ours, theirs = reading("export", "inftrace.data"), ["uftrace", "dump", "--chrome"]
    for work, unit, pairs in (
        ("`export` of 5 M generated spans", "s", [(run(ours).seconds, run(theirs).seconds) for _ in range(ROUNDS)]),
        ("Size of that export", "MB", [(printed_megabytes(ours), printed_megabytes(theirs))]),
    ):
        mine, peer = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        ratio = statistics.median(mine) / statistics.median(peer)
        print(f"| {work} | {spread(mine, unit)} | uftrace dump --chrome: {spread(peer, unit)} | {ratio:.3f} | "
              f"{MOST_OF_UFTRACE}{', missed' if ratio > MOST_OF_UFTRACE else ''} |", flush=True)


def every_command() -> None:
    for shape in ("tiny", "huge", "long"):
        run(generate(shape), shape)
    run(generate("huge", "changed=1", "seed=1"), "huge-changed")
    # Only their memory counts, so they can share the machine.
    with ThreadPoolExecutor(2) as pool:
        long = dict(zip(WHOLE, pool.map(lambda command: run(reading(command, "long")), WHOLE)))
    os.remove("long")

    print("\n| Command | 10,000 spans | 5 M spans | Its memory | Memory at 50 M |\n|---|---|---|---|---|")
    for command in sorted(WHOLE):
        huge = repeat(reading(command, "huge"))
        print(f"| `{command}` | {times(repeat(reading(command, 'tiny')))} | {times(huge)} | {memory(huge)} | "
              f"{memory([long[command]])} |", flush=True)
    for work, more in (("Making the capture, which the next two include", ""), ("`top`'s analysis", "top=1"),
                       ("The flight recorder's", "flight=67108864 slow=1000000000")):
        tiny, huge = (repeat(generate(shape, *more.split()), "scratch") for shape in ("tiny", "huge"))
        print(f"| {work} | {times(tiny)} | {times(huge)} | {memory(huge)} | |", flush=True)


def from_disk(command: list[str]) -> Run:
    with open(command[-1]) as capture:
        os.fsync(capture)
        os.posix_fadvise(capture.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return run(command)


def one_inference() -> None:
    run(generate("gigabyte"), "gigabyte")
    print("\n| Command | 10,000 spans | 1 GB | 1 GB, not in the page cache | Memory |\n|---|---|---|---|---|")
    for command in PICKS:
        picks = [reading(command, "gigabyte", inference) for inference in (200_000, 500_000, 790_000)]
        pairs = [(from_disk(pick), run(pick)) for pick in picks]
        cold, warm = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        print(f"| `{command}` | {times(repeat(reading(command, 'tiny', 50)))} | {times(warm)} | "
              f"{times(cold)} | {memory(warm)} |", flush=True)


if __name__ == "__main__":
    # /tmp is often memory, which has no cold cache.
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        os.chdir(folder)
        beside_uftrace()
        every_command()
        one_inference()
