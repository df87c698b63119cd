# SPDX-License-Identifier: BSD-2-Clause
# tests/Makefile includes this. tests/fuzz/NAME/ has a fuzzer's own seeds, and what it has found.
ALL_FUZZERS := description elf ring capture
FUZZERS ?= $(ALL_FUZZERS)
FUZZ_SECONDS ?= 600
FUZZ := $(BUILD)/fuzz
# The instrumented builds are folders of the plain one, and take its programs.
PLAIN_W := $(patsubst %/fuzz,%,$(BUILD:%/sanitized=%))/workloads

ELF_SEEDS := $(addprefix $(PLAIN_W)/,hidden-gcc-pie hidden-gcc-fixed hidden-gcc-relr hidden-gcc-shared \
	hidden-clang-pie hidden-clang-fixed hidden-clang-relr libplugin.so control-O2 control-hardened)
SEEDS_description := $(wildcard user/runtimes/*.ini tests/workloads/*.ini)
SEEDS_elf := $(ELF_SEEDS)
SEEDS_capture := $(wildcard tests/captures/*.data)
seeds = $(SEEDS_$(1)) $(wildcard tests/fuzz/$(1)/*)

FUZZED := $(filter-out $(BUILD)/user/cli/main.o,$(OBJECTS))
FUZZ_LIBS = $(LIBS) $(if $(filter ring,$*),-Xlinker --wrap=now_ns)
$(BUILD)/tests/fuzz/%.o: CPPFLAGS += -DWORKLOADS='"$(PLAIN_W)"'
tidy/tests/fuzz/%: TIDY_FLAGS = $(SOURCE_FLAGS) -DWORKLOADS='""' -DINPUTS='""'
-include $(wildcard $(BUILD)/tests/fuzz/*.d)

$(ALL_FUZZERS:%=$(BUILD)/%-fuzzer): $(BUILD)/%-fuzzer: $(BUILD)/tests/fuzz/%.o $(FUZZED)
	$(CC) $(CFLAGS) $(SANITIZE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(FUZZ_LIBS)

REPLAYS := $(ALL_FUZZERS:%=$(BUILD)/tests/unit/fuzz_%_test)
units: $(REPLAYS)
$(REPLAYS): $(BUILD)/tests/unit/fuzz_%_test: tests/fuzz/replay.c $(BUILD)/tests/fuzz/%.o $(FUZZED) \
		$(wildcard tests/fuzz/*/)
	@mkdir -p $(@D)
	$(COMPILE) -DINPUTS='"$(call seeds,$*)"' $(LDFLAGS) -o $@ $(filter %.c %.o,$^) $(FUZZ_LIBS)

# To Clang, adding 0 to the null pointer of an empty array is an overflow. GCC's replay checks the rest.
.PHONY: fuzz fuzzers
fuzzers: $(ELF_SEEDS) $(BUILD)/agent.so
	install -Dp -t $(FUZZ) $(BUILD)/agent.so
	$(MAKE) -o $(FUZZ)/agent.so BUILD=$(FUZZ) CC=$(CLANG) CFLAGS='-O1 -g' WERROR= $(FUZZERS:%=$(FUZZ)/%-fuzzer) \
		SANITIZE='-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=pointer-overflow -fno-sanitize-recover=all'

# One after the other. Each goes on from the inputs that it kept the last time.
fuzz: fuzzers
	$(foreach name,$(FUZZERS),mkdir -p $(FUZZ)/$(name)/corpus && cp $(call seeds,$(name)) $(FUZZ)/$(name)/corpus && \
		$(FUZZ)/$(name)-fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=20 -rss_limit_mb=1024 -close_fd_mask=3 \
		-entropic=0 -print_final_stats=1 -artifact_prefix=$(FUZZ)/$(name)/ $(FUZZ)/$(name)/corpus &&) true
