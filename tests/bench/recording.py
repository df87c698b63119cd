#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause
"""recording.py BUILD PART: what tracing adds to whole inferences, or its top rate, as rows of bench.py.

Two runs of one program differ by more than tracing adds. So each turn is one process, which goes on
after its recording has ended.
"""
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

BUILD = os.path.abspath(sys.argv[1])
HERE = os.path.dirname(os.path.abspath(__file__))
INFTRACE = f"{BUILD}/inftrace"
RUNTIMES = f"{BUILD}/runtimes"
TURNS = 5
SETTLING_S = 0.5
SUSTAINED_S = 60
SUSTAINED_RATE = 5e6


def clock_ns() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def report() -> Any:
    return json.loads(subprocess.run([INFTRACE, "report", "--json"], check=True, capture_output=True).stdout)


def await_ready() -> None:
    while not os.path.exists("ready"):
        time.sleep(0.01)
    os.remove("ready")
    time.sleep(SETTLING_S)


def turn(command: list[str], options: list[str], attached: bool, seconds: float) -> tuple[list[int], list[int]]:
    """The program's own durations, traced and then not."""
    record = [INFTRACE, "record", "-q", *options]
    with open("times", "w") as out:
        first = subprocess.Popen(command if attached else [*record, "--", *command], stdout=out,
                                 stderr=subprocess.DEVNULL)
    await_ready()
    recorder = subprocess.Popen([*record, "-p", str(first.pid)], stderr=subprocess.DEVNULL) if attached else first
    time.sleep(SETTLING_S if attached else 0)
    times = [clock_ns()]
    time.sleep(seconds)
    times.append(clock_ns())
    # Any gentler signal would be passed on to a launched command.
    recorder.kill()
    recorder.wait()
    time.sleep(SETTLING_S)
    times.append(clock_ns())
    time.sleep(seconds)
    times.append(clock_ns())
    open("stop", "w").close()
    time.sleep(2 * SETTLING_S)
    first.wait()
    os.remove("stop")
    with open("times") as lines:
        runs = [json.loads(line) for line in lines]
    traced, plain = ([run["duration_ns"] for run in runs if start < run["start_ns"] < end - run["duration_ns"]]
                     for start, end in (times[:2], times[2:]))
    return traced, plain


def typical(durations: list[int]) -> float:
    return statistics.quantiles(durations, n=4)[0]


def clipped_mean(durations: list[int]) -> float:
    """It counts the windows of a budget, and spares the figure a stall of the machine."""
    return statistics.mean(min(each, 1.5 * typical(durations)) for each in durations)


def whole(work: str, command: list[str], target: float | None, attached: bool = False, budget: str = "") -> None:
    added, said, plain_ns = [], [], []
    level = clipped_mean if budget else typical
    for _ in range(TURNS):
        traced, plain = turn(command, ["--budget", budget] if budget else [], attached, 6 if budget else 2)
        plain_ns.append(level(plain))
        added.append(100 * (level(traced) / level(plain) - 1))
        said.append(100 * max((row["count"], row["tracing_avg_ns"]) for row in report()["inferences"])[1] / level(plain))
    middle = statistics.median(added)
    goal = f"{target}%{', missed' if middle > target else ''}" if target else "none"
    print(f"| {work}, {statistics.median(plain_ns) / 1e6:.3g} ms | {middle:.2f}% ({min(added):.2f} to {max(added):.2f}) | "
          f"`report` says {statistics.median(said):.2f}% | | {goal} |", flush=True)


def bench_whole() -> None:
    os.environ.update(PYTHONPATH=f"{RUNTIMES}/onnxruntime/1.32.0:{RUNTIMES}/litert:{RUNTIMES}/python",
                      ORT_DISABLE_TELEMETRY="1", OPENBLAS_NUM_THREADS="1", GGML_DISABLE_VULKAN="1")
    loop = ["/usr/bin/python3", f"{HERE}/loop.py"]
    programs = {"ONNX Runtime, MiniLM": [*loop, f"{RUNTIMES}/onnxruntime/MiniLM.onnx"],
                "LiteRT, BlazePose": [*loop, f"{RUNTIMES}/pose/pose_landmark_full.tflite"]}
    if model := os.environ.get("ARMNN_MODEL"):
        programs[f"Arm NN, {os.path.basename(model)}"] = ["env", f"MODEL={model}", f"{BUILD}/workloads/armnn_app",
                                                          "until-stopped"]
    if model := os.environ.get("LLAMA_MODEL"):
        programs[f"llama.cpp, {os.path.basename(model)}"] = [f"{RUNTIMES}/llama/loop", model]
    for name, command in programs.items():
        whole(f"{name}, launched", command, 0.8)
    for name, command in programs.items():
        if not name.startswith("Arm NN"):
            whole(f"{name}, attached", command, None, True)
            whole(f"{name}, attached, `--budget 1%`", command, 1, True, "1%")


def bench_sustained() -> None:
    printed = subprocess.run([INFTRACE, "record", "-q", "--runtime-file", f"{HERE}/../workloads/hooked.ini",
                              f"{BUILD}/workloads/flood", str(SUSTAINED_S), str(SUSTAINED_RATE * 1.02)],
                             check=True, capture_output=True).stdout
    ran, ns = map(int, printed.split())
    found = report()
    lost, rate = ran - sum(layer["count"] + layer["untimed"] for layer in found["layers"]), ran / ns * 1e9
    missed = lost or found["lost_events"] or rate < SUSTAINED_RATE
    print(f"| Sustained recording, {SUSTAINED_S} s | {rate / 1e6:.2f} M spans a second, {lost} lost | | | "
          f"5 M, none lost{', missed' if missed else ''} |", flush=True)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    {"whole": bench_whole, "sustained": bench_sustained}[sys.argv[2]]()
