# SPDX-License-Identifier: BSD-2-Clause
RUNTIMES += $(W)/sampled

$(W)/sampled: tests/workloads/sampled.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $<
