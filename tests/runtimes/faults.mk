# SPDX-License-Identifier: BSD-2-Clause
RUNTIMES += $(addprefix $(W)/,rough rough-static rough-shared libscribble.so)

$(W)/rough-static: private VARIANT := -static
$(W)/rough $(W)/rough-static: tests/workloads/rough.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) $(VARIANT) -o $@ $<

$(W)/libscribble.so: tests/workloads/scribble.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -o $@ $<

# All of it is in a library, whose calls to itself go through the GOT, where the agent can put stubs.
$(W)/rough-shared: tests/workloads/rough.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -o $(W)/librough.so $<
	$(CC) -o $@ -L$(W) -lrough $(ORIGIN)
