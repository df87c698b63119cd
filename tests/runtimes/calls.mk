# SPDX-License-Identifier: BSD-2-Clause
RUNTIMES += $(W)/device_app

$(W)/libnode_driver.so: tests/workloads/node_driver.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -fno-optimize-sibling-calls -shared -fPIC -o $@ $<

$(W)/device_app: tests/workloads/device_app.c tests/workloads/workload.h $(W)/libnode_driver.so
	$(CC) $(WORKLOAD_FLAGS) -o $@ $< -L$(W) -lnode_driver $(ORIGIN)
