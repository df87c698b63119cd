# SPDX-License-Identifier: BSD-2-Clause
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= bpftool
CFLAGS ?= -O2 -g
# SYSROOT holds the other architecture's libraries, unless they are installed.
ifdef CROSS_COMPILE
CC := $(CROSS_COMPILE)gcc $(if $(SYSROOT),--sysroot=$(abspath $(SYSROOT)))
CXX := $(CROSS_COMPILE)g++ $(if $(SYSROOT),--sysroot=$(abspath $(SYSROOT)))
endif
MACHINE := $(shell $(CC) -dumpmachine)
# The files that end in the name of the other architecture are left out.
FOREIGN := $(addprefix %$(if $(filter aarch64%,$(MACHINE)),x86_64,arm64),.c .S)
# Debian keeps bpftool there.
export PATH := $(PATH):/usr/sbin

WARNINGS := -Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Iuser -Ibpf -isystem $(BUILD)/generated \
	-DAGENT_FILE='"$(BUILD)/agent.so"'
BPF_FLAGS = -target bpf -I$(SYSROOT)/usr/include/$(shell $(CC) -print-multiarch)
LIBS := -lbpf -lelf -ldw -lcapstone -linih -lxxhash -lyajl -lutf8proc -lprotobuf-c -ldeflate -liberty \
	-ltraceevent -lncursesw -lz -lm -pthread

STATIC_SOURCE := user/util/static_libc.c
SOURCES := $(filter-out user/agent/% user/doctor/opencl_probe.c $(FOREIGN) $(STATIC_SOURCE),$(wildcard user/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/generated/perfetto.pb-c.o
GENERATED := $(addprefix $(BUILD)/generated/,probes.skel.h calls.skel.h descriptions.inc perfetto.pb-c.h)
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(SANITIZE) $(CPPFLAGS) $(CFLAGS) -MD -MP
COMPILE_PRELOAD = $(CC) $(SOURCE_FLAGS) $(WARNINGS) -O2 -U_FORTIFY_SOURCE -shared -fPIC -fvisibility=hidden -s \
	$(if $(filter aarch64%,$(MACHINE)),-mbranch-protection=standard)

.DELETE_ON_ERROR:
.PHONY: all demo run-demo demo-npu run-demo-npu test test-vm bench clean

all: $(BUILD)/inftrace

$(BUILD)/inftrace: $(OBJECTS)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/user/record/gate.o: $(BUILD)/agent.so
# stb_ds's hash functions shift into the sign bit.
$(BUILD)/user/util/containers.o: CPPFLAGS += $(if $(SANITIZE),-fno-sanitize=undefined)

# Before 2.30, glibc ends a program whose library asks libc.so.6 for what was then in one of these
# two. So the agent is linked against stand-ins that have what it marks as OLDEST().
OLD_LIBRARIES := $(addprefix $(BUILD)/old-glibc/,libdl.so.2 libpthread.so.0)
%/libdl.so.2: FAMILY := dl
%/libpthread.so.0: FAMILY := pthread_
$(OLD_LIBRARIES): $(wildcard user/agent/*)
	@mkdir -p $(@D)
	grep -ohP '^OLDEST\(\K$(FAMILY)\w+' $^ | sort -u | \
		sed 's/.*/void old_&(void) {} __asm__(".symver old_&, &@" OLDEST_GLIBC);/' | \
		$(CC) -include user/agent/cpu.h -xc - -shared -nostdlib -o $@ \
		-Wl,-soname,$(@F),--version-script,user/agent/versions.map

# -O2 whatever CFLAGS says: its dlsym() has to end in a tail call.
$(BUILD)/agent.so: $(wildcard user/agent/* bpf/*.h) user/capture/device_kind.h $(OLD_LIBRARIES)
	@mkdir -p $(@D)
	$(COMPILE_PRELOAD) -Wl,-z,now,-z,defs,--version-script,user/agent/versions.map \
		-o $@ $(filter-out $(FOREIGN),$(filter %.c %.S,$^)) -Wl,--no-as-needed $(OLD_LIBRARIES) -lc

$(BUILD)/user/doctor/opencl_check.o: $(BUILD)/opencl_probe.so
$(BUILD)/user/doctor/opencl_check.o: private SOURCE_FLAGS += -Wa,-I$(BUILD)
# Linked without libc, so that it asks for no version of one.
$(BUILD)/opencl_probe.so: user/doctor/opencl_probe.c
	@mkdir -p $(@D)
	$(COMPILE_PRELOAD) -nostdlib -o $@ $< -Wl,--no-as-needed -l:libdl.so.2

$(BUILD)/probes.bpf.o $(BUILD)/calls.bpf.o: $(BUILD)/%.o: bpf/%.c $(wildcard bpf/*.h user/capture/*_kind.h)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) $(WARNINGS) -O2 -g -c -o $@ $<

$(BUILD)/generated/%.skel.h: $(BUILD)/%.bpf.o
	@mkdir -p $(@D)
	echo '/* NOLINTBEGIN */' > $@ && $(BPFTOOL) gen skeleton $< >> $@ && echo '/* NOLINTEND */' >> $@

# Each description becomes { "its name", "its text" }.
$(BUILD)/generated/descriptions.inc: $(sort $(wildcard user/runtimes/*.ini))
	@mkdir -p $(@D)
	for file in $^; do \
		echo "{ \"$${file##*/}\","; sed 's/["\\]/\\&/g; s/.*/"&\\n"/' $$file; echo "},"; \
	done > $@

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: user/output/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=user/output --c_out=$(@D) $<

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c
	$(COMPILE) -c -o $@ $<

# Each installs what it needs, and so runs under sudo. It leaves the build to the checkout's owner.
# There are two jobs more than there are cores, because several suites mostly wait.
test test-vm: export WERROR := -Werror
demo demo-npu test test-vm bench:
	scripts/setup.sh $@
	$(MAKE) -s -j$$(($$(nproc) + 2)) run-$@; status=$$?; chown -hR --reference=. $(BUILD); exit $$status

run-demo: all $(BUILD)/workloads/armnn_app $(BUILD)/workloads/opencv_app
	scripts/demo.sh $(BUILD)

run-demo-npu: all npu-rig-6.12
	scripts/demo-npu.sh $(abspath $(BUILD))

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
include scripts/package/Makefile
include tests/Makefile
include tests/npu/Makefile
include tests/arm64/Makefile
