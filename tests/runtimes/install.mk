# SPDX-License-Identifier: BSD-2-Clause
RUNTIMES += $(W)/libbroken.so $(W)/tiny-static
$(W)/libbroken.so: tests/workloads/broken.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -o $@ $<

$(W)/tiny-static: tests/workloads/tiny.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -static -o $@ $<
