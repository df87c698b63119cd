# SPDX-License-Identifier: BSD-2-Clause
# The top Makefile includes this. "arm64-parts" cross-builds inftrace and its workloads in $(ARM64).
ARM64 := $(BUILD)/arm64
ARM64_PACKAGES := libbpf-dev libelf-dev libdw-dev libcapstone-dev libinih-dev libstb-dev libxxhash-dev \
	libyajl-dev libutf8proc-dev libprotobuf-c-dev libiberty-dev libtraceevent-dev libncurses-dev \
	libdeflate-dev libbz2-dev opencl-c-headers libarmnn-dev libarmnntfliteparser-dev libarmnn-cpuref-backend22 \
	libarmnn-cpuacc-backend22 libunwind8 libunwind-14

$(ARM64)/root/.done: tests/arm64/unpack.sh tests/arm64/Makefile
	tests/arm64/unpack.sh $(@D) $(ARM64_PACKAGES)
	touch $@

.PHONY: arm64-parts arm64-workloads
arm64-parts: $(ARM64)/root/.done
	$(MAKE) BUILD=$(ARM64) CROSS_COMPILE=aarch64-linux-gnu- SYSROOT=$(<D) CFLAGS=-O2 all arm64-workloads

arm64-workloads: $(addprefix $(W)/,control-O2 control-O0 control-fixed control-guarded control-signed \
	convention convention-signed scalable device_app armnn_app hooked hooked-guarded stubbed-lazy \
	signed/libstubbed.so hidden-gcc-pie hidden-gcc-fixed hidden-gcc-shared hidden-clang-pie hidden-clang-relr)

# From Armv8.3 on, a function that signs its return address ends in retaa.
$(W)/%-signed: private VARIANT := -march=armv8.3-a -mbranch-protection=standard -fstack-protector-all -fno-plt
$(W)/control-signed: tests/workloads/control.cpp $(W)/libplugin.so
	$(CXX) $(WORKLOAD_FLAGS) $(VARIANT) -o $@ $< -L$(W) -lplugin $(ORIGIN)

# Debian's start files have no landing pads, so the code that BTI guards is a library without them.
$(W)/%-guarded.so: tests/workloads/%.cpp tests/arm64/start.c $(W)/libplugin.so
	$(CXX) $(WORKLOAD_FLAGS) -mbranch-protection=standard -mno-outline-atomics -fno-devirtualize -shared \
		-fPIC -nostartfiles -Wl,-z,force-bti,-Bsymbolic,-init=start -o $@ $< -x c tests/arm64/start.c \
		-L$(W) -lplugin $(ORIGIN)

.PRECIOUS: $(W)/%-guarded.so
$(W)/%-guarded: $(W)/%-guarded.so
	$(CXX) -o $@ -L$(W) -l:$(<F) $(ORIGIN)

$(W)/signed/libstubbed.so: tests/workloads/stubbed_library.cpp tests/workloads/stubbed.h
	@mkdir -p $(@D)
	$(CXX) $(WORKLOAD_FLAGS) -mbranch-protection=standard -shared -fPIC -o $@ $<

$(W)/scalable: tests/arm64/scalable.cpp
	@mkdir -p $(@D)
	$(CXX) $(WORKLOAD_FLAGS) -march=armv8.2-a+sve -fno-devirtualize -o $@ $<

tidy/tests/arm64/scalable.cpp: TIDY_FLAGS = --target=aarch64-linux-gnu -march=armv8.2-a+sve
tidy/%arm64.c: TIDY_FLAGS = --target=aarch64-linux-gnu $(SOURCE_FLAGS)

runtimes: $(W)/convention
$(W)/convention $(W)/convention-signed: tests/arm64/convention.cpp tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CXX) $(WORKLOAD_FLAGS) $(VARIANT) -rdynamic -o $@ $<
