# SPDX-License-Identifier: BSD-2-Clause
RUNTIMES += $(W)/device_app

$(W)/device_app: tests/workloads/device_app.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $<
