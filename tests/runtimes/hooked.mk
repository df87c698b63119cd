# SPDX-License-Identifier: BSD-2-Clause
RUNTIMES += $(W)/hooked
$(W)/hooked: tests/workloads/hooked.cpp tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CXX) $(WORKLOAD_FLAGS) -fno-devirtualize -rdynamic -o $@ $<

STUBBED := $(addprefix $(W)/stubbed-,lazy now no-plt fixed)
RUNTIMES += $(STUBBED)
$(W)/libstubbed.so: tests/workloads/stubbed_library.cpp tests/workloads/stubbed.h
	@mkdir -p $(@D)
	$(CXX) $(WORKLOAD_FLAGS) -shared -fPIC -Wl,-z,lazy -o $@ $<
$(W)/stubbed-lazy: private VARIANT := -Wl,-z,lazy
$(W)/stubbed-now: private VARIANT := -Wl,-z,now
$(W)/stubbed-no-plt: private VARIANT := -fno-plt
$(W)/stubbed-fixed: private VARIANT := -fno-pie -no-pie -Wl,-z,lazy,-z,norelro
$(STUBBED): tests/workloads/stubbed.cpp tests/workloads/workload.h $(W)/libstubbed.so
	$(CXX) $(WORKLOAD_FLAGS) $(VARIANT) -rdynamic -o $@ $< -L$(W) -lstubbed $(ORIGIN)
