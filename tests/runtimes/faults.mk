# SPDX-License-Identifier: BSD-2-Clause
RUNTIMES += $(addprefix $(W)/,rough rough-static libscribble.so)

$(W)/rough-static: private VARIANT := -static
$(W)/rough $(W)/rough-static: tests/workloads/rough.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) $(VARIANT) -o $@ $<

$(W)/libscribble.so: tests/workloads/scribble.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -o $@ $<
