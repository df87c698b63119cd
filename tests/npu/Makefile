# SPDX-License-Identifier: BSD-2-Clause
# The top Makefile includes this, after tests/Makefile.
NPU := $(BUILD)/npu
NPU_MODULE_SOURCES := kmod/ethosu_pmu.c tests/npu/rig.h tests/npu/vendor/vnpu.h \
	$(wildcard tests/npu/guest/*.c) tests/npu/guest/Kbuild
npu_modules = $(patsubst %,$(BUILD)/vm/%/npu/ethosu_pmu.ko,$(1))

$(BUILD)/vm/6.1-arm64/vmlinuz: KERNEL := linux-image-arm64
$(BUILD)/vm/6.12-arm64/vmlinuz: KERNEL := linux-image-6.12-arm64-16k
.SECONDARY: $(BUILD)/vm/6.1-arm64/vmlinuz $(BUILD)/vm/6.12-arm64/vmlinuz

# $(call kbuild,KERNEL,FOLDER). Kbuild writes beside its sources, so it is given links to them.
kbuild = mkdir -p $(2) && ln -sf $(abspath $(NPU_MODULE_SOURCES)) $(2) && \
	env -u MAKEFLAGS -u CFLAGS make -s -C $(BUILD)/vm/$(1)/build M=$(abspath $(2)) \
	CONFIG_DEBUG_INFO_BTF_MODULES= $(if $(findstring arm64,$(1)),CROSS_COMPILE=aarch64-linux-gnu-)

$(BUILD)/vm/%/npu/ethosu_pmu.ko: $(NPU_MODULE_SOURCES) $(BUILD)/vm/%/vmlinuz
	$(call kbuild,$*,$(@D)) modules
	touch $@

$(NPU)/npu_model: $(wildcard tests/npu/model/*) tests/npu/rig.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $(filter %.c,$^)

$(BUILD)/workloads/npu_app: tests/npu/npu_app.c tests/npu/rig.h tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $<

# Stripped, as a vendor's is.
$(BUILD)/workloads/librknnrt.so: tests/npu/vendor/runtime.c $(wildcard tests/npu/vendor/*.h)
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -s -o $@ $<

$(BUILD)/workloads/vnpu_app: tests/npu/vendor/app.c $(BUILD)/workloads/librknnrt.so tests/workloads/workload.h
	$(CC) $(WORKLOAD_FLAGS) -o $@ $< -L$(@D) -lrknnrt $(ORIGIN)

$(NPU)/npu_count-arm64: private CC := aarch64-linux-gnu-gcc -static
$(NPU)/npu_count $(NPU)/npu_count-arm64: tests/npu/npu_count.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $<

$(NPU)/checkpatch/checkpatch.pl:
	tests/npu/get_checkpatch.sh $(@D)

# npu-rig-6.1 and npu-rig-6.12 are enough for tests/npu/run.sh with that kernel.
.PHONY: npu-rig-6.1 npu-rig-6.12 npu-parts npu-lint
npu-rig-6.1 npu-rig-6.12: npu-rig-%: $(BUILD)/vm/%/vmlinuz $(call npu_modules,%) $(NPU)/npu_model \
	$(BUILD)/workloads/npu_app $(BUILD)/workloads/vnpu_app
npu-parts: npu-rig-6.1 npu-rig-6.12 $(call npu_modules,6.1-arm64 6.12-arm64) $(NPU)/npu_count \
	$(NPU)/npu_count-arm64

NPU_SPARSE := $(addprefix npu-sparse/,6.1 6.12 6.1-arm64 6.12-arm64)
.PHONY: $(NPU_SPARSE)
$(NPU_SPARSE): npu-sparse/%: $(BUILD)/vm/%/vmlinuz
	$(call kbuild,$*,$(NPU)/sparse/$*) C=2 CF=-Wsparse-error W=1 ethosu_pmu.o vnpu.o

npu-lint: $(NPU_SPARSE) $(NPU)/checkpatch/checkpatch.pl
	$(NPU)/checkpatch/checkpatch.pl --no-tree --strict --terse -f kmod/ethosu_pmu.c tests/npu/guest/vnpu.c
	clang-format --dry-run -Werror $(wildcard tests/npu/*/*.[ch])
	clang-tidy --quiet $(wildcard tests/npu/model/*.c tests/npu/vendor/*.c) -- -D_GNU_SOURCE
	shellcheck tests/npu/*.sh tests/npu/*.bats tests/npu/guest/*.sh
