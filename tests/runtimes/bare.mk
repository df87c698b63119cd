# SPDX-License-Identifier: BSD-2-Clause
RUNTIMES += $(W)/refuse $(W)/resident
$(W)/refuse: tests/workloads/refuse.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $< -lseccomp

$(W)/resident: tests/workloads/resident.c $(W)/libplugin.so
	$(CC) $(WORKLOAD_FLAGS) -o $@ $< -L$(W) -lplugin -lseccomp -Wl,-z,lazy $(ORIGIN)
