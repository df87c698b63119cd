# SPDX-License-Identifier: BSD-2-Clause
# One program, as each compiler and linker lays it out. The tests strip copies.
HIDDEN := $(addprefix $(W)/hidden-,gcc-pie gcc-fixed gcc-static gcc-relr gcc-shared clang-pie clang-fixed clang-relr)
RUNTIMES += $(HIDDEN)

$(W)/hidden-gcc-%: private HIDDEN_CXX := $(CXX)
$(W)/hidden-clang-%: private HIDDEN_CXX := $(CLANG) --target=$(MACHINE) --driver-mode=g++ -fuse-ld=lld -Wl,-O2
$(W)/hidden-gcc-pie $(W)/hidden-clang-pie: private VARIANT := -fpie -pie
$(W)/hidden-gcc-fixed $(W)/hidden-clang-fixed: private VARIANT := -fno-pie -no-pie
$(W)/hidden-gcc-relr: private VARIANT := -fpie -pie -fcf-protection -Wl,-z,pack-relative-relocs
$(W)/hidden-gcc-shared: private VARIANT := -fPIC -shared
$(W)/hidden-gcc-static: private VARIANT := -static
$(W)/hidden-clang-relr: private VARIANT := -fPIC -shared -Wl,--pack-dyn-relocs=relr,--no-rosegment

$(HIDDEN): tests/workloads/hidden.cpp
	@mkdir -p $(@D)
	$(HIDDEN_CXX) -std=gnu++17 -O2 -Wall -Wl,--build-id $(VARIANT) -o $@ $<
