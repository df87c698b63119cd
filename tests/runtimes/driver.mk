# SPDX-License-Identifier: BSD-2-Clause
RUNTIMES += $(W)/stuck

# All of it is in a library, where the agent alone can hook it.
$(W)/libstuck.so: tests/workloads/stuck.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -o $@ $<

$(W)/stuck: $(W)/libstuck.so
	$(CC) $(WORKLOAD_FLAGS) -o $@ -L$(W) -lstuck $(ORIGIN)
