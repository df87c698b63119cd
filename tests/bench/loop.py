#!/usr/bin/python3
# SPDX-License-Identifier: BSD-2-Clause
"""loop.py MODEL: runs an ONNX or LiteRT model on one thread until the file "stop" exists."""
import importlib
import os
import sys
import time
from typing import Callable

TOKENS = 128
numpy = importlib.import_module("numpy")


def onnx(path: str) -> Callable[[], object]:
    ort = importlib.import_module("onnxruntime")
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(path, options)
    feed = {each.name: numpy.ones((1, TOKENS), "int64") for each in session.get_inputs()}
    return lambda: session.run(None, feed)


def litert(path: str) -> Callable[[], object]:
    model = importlib.import_module("ai_edge_litert.interpreter").Interpreter(path, num_threads=1)
    model.allocate_tensors()
    return lambda: model.invoke()


infer = (onnx if sys.argv[1].endswith(".onnx") else litert)(sys.argv[1])
open("ready", "w").close()
while not os.path.exists("stop"):
    start = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    infer()
    print(f'{{"start_ns": {start}, "duration_ns": {time.clock_gettime_ns(time.CLOCK_BOOTTIME) - start}}}')
