# SPDX-License-Identifier: BSD-2-Clause
RUNTIMES += $(W)/refuse
$(W)/refuse: tests/workloads/refuse.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $< -lseccomp
