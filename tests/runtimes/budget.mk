# SPDX-License-Identifier: BSD-2-Clause
RUNTIMES += $(W)/sampled

$(W)/sampled: tests/workloads/sampled.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $<

run-bench: $(W)/flood $(R)/llama/loop $(R)/litert/.done $(R)/pose/pose_landmark_full.tflite

$(W)/flood: tests/bench/flood.cpp tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CXX) $(WORKLOAD_FLAGS) -fno-devirtualize -rdynamic -o $@ $<

$(R)/llama/loop: tests/runtimes/llama/loop.c $(R)/llama/app
	$(CC) $(LLAMA_FLAGS) -o $@ $< -lllama -lggml -lggml-base

# Google publishes this model in MediaPipe's wheel.
$(R)/pose/pose_landmark_full.tflite:
	/usr/bin/python3 -m pip download -q --no-deps --only-binary :all: -d $(@D) mediapipe==0.10.14
	unzip -qjoDD $(@D)/*.whl '*/$(@F)' -d $(@D)
