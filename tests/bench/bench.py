#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause
"""bench.py BUILD [PART...]: times inftrace beside its peers, in turns, and prints the ratios."""
import glob
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Callable

BUILD = os.path.abspath(sys.argv[1])
INFTRACE = f"{BUILD}/inftrace"
APP = f"{BUILD}/workloads/armnn_app"
OPENCL_APP = f"{BUILD}/workloads/opencl_app"
SPANS = f"{BUILD}/workloads/spans"
HERE = os.path.dirname(os.path.abspath(__file__))
WORKLOADS = f"{HERE}/../workloads"
ROUNDS = 3


def output(command: list[str]) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def seconds(command: list[str]) -> float:
    start = time.monotonic()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.monotonic() - start


def library(pattern: str) -> str:
    return os.path.realpath(glob.glob(f"/usr/lib/*/{pattern}")[0])


def entry_and_return(name: str, sites: list[str]) -> str:
    """A bpftrace program that times functions."""
    return (",".join(f"uprobe:{site}" for site in sites) + f"{{ @{name}_start[tid] = nsecs; }}"
            + ",".join(f"uretprobe:{site}" for site in sites)
            + f"{{ @{name} = stats(nsecs - @{name}_start[tid]); }}")


def run_attached(tracer: Callable[[str], list[str]], is_ready: Callable[[str], bool],
                 command: list[str]) -> tuple[float, float]:
    """What a waiting program prints, and the seconds that the tracer lived."""
    app = subprocess.Popen(command, env={**os.environ, "WAIT": "1"}, stdout=subprocess.PIPE,
                           text=True)
    while not os.path.exists("ready"):
        time.sleep(0.01)
    start = time.monotonic()
    with subprocess.Popen(tracer(str(app.pid)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True) as process:
        assert process.stdout and any(is_ready(line) for line in process.stdout)
        open("go", "w").close()
        printed = float(app.communicate()[0])
        process.communicate()
    lived = time.monotonic() - start
    os.remove("ready")
    os.remove("go")
    return printed, lived


def bpftrace(program: str, command: list[str]) -> tuple[float, float]:
    # It runs its interval probe only once all the others are in.
    program += 'interval:ms:20 /!@said/ { @said = 1; printf("ready\\n"); }'
    mounts = "mount -t debugfs none /sys/kernel/debug; mount -t tracefs none /sys/kernel/tracing"
    return run_attached(
        lambda pid: ["unshare", "--mount", "sh", "-c", f'{mounts}; exec "$@"', "sh",
                     "bpftrace", "-B", "line", "-p", pid, "-e", program],
        lambda line: line == "ready\n", command)


def attached(command: list[str]) -> tuple[float, float]:
    return run_attached(lambda pid: [INFTRACE, "record", "-p", pid],
                        lambda line: "recording" in line, command)


def launched(command: list[str]) -> float:
    printed = float(output([INFTRACE, "record", "-q", *command]))
    assert json.loads(output([INFTRACE, "report", "--json"]))["lost_events"] == 0
    return printed


def profiled(command: list[str]) -> float:
    return float(output(["env", "PROFILED=1", *command]))


def row(work: str, peer: str, unit: str, target: float | None, ours: list[float],
        theirs: list[float], limit: float | None = None) -> None:
    """The target is a ratio to the peer, and the limit is in the unit."""
    def spread(values: list[float]) -> str:
        return f"{statistics.median(values):.3g} {unit} ({min(values):.3g}-{max(values):.3g})"

    ratio = statistics.median(ours) / statistics.median(theirs)
    missed = (target and ratio > target) or (limit and statistics.median(ours) > limit)
    goal = f"{limit:g} {unit}" if limit else target or "none"
    print(f"| {work} | {spread(ours)} | {peer}: {spread(theirs)} | {ratio:.3f} | "
          f"{goal}{', missed' if missed else ''} |", flush=True)


def added_us(command: list[str], ways: dict[str, Callable[[], float]]) -> dict[str, list[float]]:
    """What each way of running a program adds to the nanoseconds that it prints."""
    added: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(ROUNDS):
        untraced = float(output(command))
        for name, way in ways.items():
            added[name].append((way() - untraced) / 1000)
    return added


def bench_armnn() -> None:
    armnn, backend = library("libarmnn.so.22"), library("armnn22/Arm_CpuRef_backend.so")
    program = entry_and_return(
        "layer", [f"{path}:_ZNK5armnn*Workload*7ExecuteEv" for path in (backend, armnn)]
    ) + entry_and_return("inference", [f"{armnn}:_ZN5armnn7Runtime15EnqueueWorkload*"])

    long, short = [APP, "chain", "200"], [APP, "chain", "1"]
    added = added_us(long, {"launched": lambda: launched(long),
                            "attached": lambda: attached(long)[0],
                            "profiler": lambda: profiled(long),
                            "peer": lambda: bpftrace(program, long)[0]})
    row("Added per Arm NN layer, launched", "its profiler", "us", 0.5, added["launched"], added["profiler"])
    row("Added per Arm NN layer, attached", "bpftrace", "us", 0.5, added["attached"], added["peer"])

    times = [(seconds([INFTRACE, "record", *short]), attached(short)[1], bpftrace(program, short)[1])
             for _ in range(ROUNDS)]
    for column, how in enumerate(("launched", "attached")):
        row(f"Start plus stop, {how}", "bpftrace", "s", 0.05, [each[column] for each in times],
            [each[2] for each in times])


def bench_onnxruntime() -> None:
    folder = f"{BUILD}/runtimes/onnxruntime"
    os.environ.update(PYTHONPATH=f"{folder}/1.32.0:{BUILD}/runtimes/python", ORT_DISABLE_TELEMETRY="1")
    command = ["/usr/bin/python3", f"{HERE}/../runtimes/onnxruntime/app.py", "fastest", "200",
               f"{folder}/chain.onnx"]
    added = added_us(command, {"ours": lambda: launched(command), "peer": lambda: profiled(command)})
    nodes = 500
    row("Added per ONNX Runtime node, launched", "its profiler", "us", 0.1, [us / nodes for us in added["ours"]],
        [us / nodes for us in added["peer"]])


def bench_stubs() -> None:
    stubbed = f"{BUILD}/workloads/stubbed-lazy"
    for work, options, command in (
        ("Arm NN layer", list[str](), [APP, "chain", "200"]),
        ("call with an exact end", ["--layer", "step_plain"], [stubbed, "costing", "100"]),
        ("call with a name and a shape", ["--runtime-file", f"{WORKLOADS}/stubbed.ini"],
         [stubbed, "costing-facts", "100"]),
    ):
        added = added_us(command, {"ours": lambda: launched(["--agent-only", *options, *command]),
                                   "uprobes": lambda: launched(["--no-agent", *options, *command])})
        row(f"Added per {work}, agent alone", "uprobes", "us", None, added["ours"], added["uprobes"])


def bench_opencl() -> None:
    os.environ["POCL_DEVICES"] = "basic"
    command = [OPENCL_APP, "chain", "200"]
    program = entry_and_return("enqueue", [f"{library('libOpenCL.so.1')}:clEnqueueNDRangeKernel"])
    ways = {"agent": lambda: launched(command),
            "floor": lambda: float(output(["env", "FLOOR=1", *command])),
            "uprobes": lambda: attached(command)[0],
            "bpftrace": lambda: bpftrace(program, command)[0]}
    if cliloader := os.environ.get("CLILOADER", ""):
        ways["cliloader"] = lambda: float(output([cliloader, "-cdt", "--dump-dir", ".", *command]))
    added = added_us(command, ways)
    if cliloader:
        row("Added per kernel, agent", "cliloader -cdt", "us", 0.5, added["agent"], added["cliloader"])
    row("Added per kernel, agent", "the floor", "us", None, added["agent"], added["floor"])
    row("Added per kernel, uprobes", "bpftrace", "us", 0.5, added["uprobes"], added["bpftrace"])


def bench_analysis(inferences: int, spans: str) -> None:
    seconds([INFTRACE, "record", "--inference", "spans:infer", "--layer", "spans:layer", "--ring-size",
             "256M", SPANS, str(inferences)])
    seconds(["uftrace", "record", "--no-libcall", "--no-event", f"{SPANS}-pg", str(inferences)])
    for work, ours, theirs in (
        ("report", ["report"], ["report"]),
        ("export", ["export", "-o", "-"], ["dump", "--chrome"]),
        ("export --format chrome", ["export", "--format", "chrome", "-o", "-"], ["dump", "--chrome"]),
    ):
        times = [(seconds([INFTRACE, *ours]), seconds(["uftrace", *theirs])) for _ in range(ROUNDS)]
        row(f"`{work}` of {spans} spans", f"uftrace {' '.join(theirs)}", "s",
            0.25 if work == "export" and spans == "5 M" else 0.5, [each[0] for each in times], [each[1] for each in times])
    row(f"Capture size, {spans} spans", "uftrace", "bytes a span", 0.5,
        [os.path.getsize("inftrace.data") / inferences / 100],
        [sum(map(os.path.getsize, glob.glob("uftrace.data/*.dat"))) / inferences / 100])


def own_megabytes(pid: int) -> float | None:
    """What a process has allocated, which leaves out the rings. None once it has ended."""
    with open(f"/proc/{pid}/status") as status:
        return next((int(line.split()[1]) / 1024 for line in status if line.startswith("RssAnon:")), None)


def bench_flight(inferences: int) -> None:
    """The threshold is low enough that detail is kept and rotated all along."""
    command = [INFTRACE, "record", "-q", "--inference", "service:serve", "--keep-slower-than", "50us",
               "--max-size", "4M", "--ring-size", "256M", f"{BUILD}/workloads/service", "flood",
               str(inferences)]
    samples = []
    with subprocess.Popen(command) as recorder:
        while megabytes := own_megabytes(recorder.pid):
            samples.append(megabytes)
            time.sleep(0.1)
    report = json.loads(output([INFTRACE, "report", "--json"]))
    assert report["inferences"][0]["count"] == inferences and os.path.getsize("inftrace.data") <= 4 << 20
    tenth = len(samples) // 10
    row(f"Flight recorder's memory, last tenth of {inferences:,} inferences", "its second tenth", "MB",
        1.1, samples[-tenth:], samples[tenth:2 * tenth])


def make_large_library(path: str) -> None:
    """hidden.cpp, in 500 MB: 500,000 functions of real code, a million pointers, and their names."""
    size = 700
    output(["objcopy", "-O", "binary", "-j", ".text", library("libarmnn.so.22"), "code"])
    pieces = os.path.getsize("code") // size
    with open("large.s", "w") as out:
        out.write('.section .note.GNU-stack,""\n')
        for number in range(500_000):
            name = f"_ZN10tensorflow14Kernel{number:08}7ComputeEP100{'Argument' * 12}Type"
            out.write(f".text\n{f'.globl {name}' if number % 4 == 0 else ''}\n"
                      f".type {name},@function\n{name}:.cfi_startproc\n"
                      f'.incbin "code",{number % pieces * size},{size}\n.cfi_endproc\n'
                      f'.section .rodata\n1:.asciz "Kernel {number} was given a tensor of the wrong rank"\n'
                      f".data\n.quad {name},1b\n")
    output(["g++", "-O2", "-shared", "-fPIC", "-Wl,--build-id", "-o", path, "large.s",
            f"{WORKLOADS}/hidden.cpp"])
    assert os.path.getsize(path) >= 500e6


def bench_search() -> None:
    make_large_library("liblarge.so")
    command = ["env", f"XDG_CACHE_HOME={os.getcwd()}/cache", INFTRACE, "probes", "--runtime-file",
               f"{WORKLOADS}/hidden.ini", "./liblarge.so"]
    listing = output(command)
    assert "has_cold_part" in listing and "Conv::run" in listing and "not found" not in listing
    times = []
    for _ in range(ROUNDS):
        shutil.rmtree("cache")
        times.append((seconds(command), seconds(command), seconds(["nm", "-p", "liblarge.so"])))
    peer = [each[2] for each in times]
    for column, (which, limit) in enumerate((("First", 2.0), ("Later", 0.05))):
        row(f"{which} search of a 500 MB library", "nm -p", "s", None,
            [each[column] for each in times], peer, limit)


def script(name: str, *arguments: str) -> Callable[[], object]:
    return lambda: subprocess.run([f"{HERE}/{name}.py", BUILD, *arguments], check=True)


# The last two print tables of their own.
PARTS: dict[str, list[Callable[[], object]]] = {
    "armnn": [bench_armnn],
    "onnxruntime": [bench_onnxruntime],
    "stubs": [bench_stubs],
    "opencl": [bench_opencl],
    "whole": [script("recording", "whole")],
    "sustained": [script("recording", "sustained")],
    "search": [bench_search],
    "analysis": [lambda: bench_analysis(100, "10,000"), lambda: bench_analysis(50000, "5 M")],
    "scheduler": [script("scheduler")],
    "idle": [script("idle")],
    "calls": [script("calls")],
    "flight": [lambda: bench_flight(10_000_000)],
    "readers": [script("readers")],
    "diff": [lambda: print(flush=True), script("false_alarms")],
}

if unknown := set(sys.argv[2:]) - set(PARTS):
    sys.exit(f"bench.py: no part is called {unknown.pop()}; there are {', '.join(PARTS)}")
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    print("| Work | inftrace | Peer | Ratio | Target |\n|---|---|---|---|---|", flush=True)
    for part in sys.argv[2:] or PARTS:
        for step in PARTS[part]:
            step()
