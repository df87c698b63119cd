# SPDX-License-Identifier: BSD-2-Clause
RUNTIMES += $(W)/libbroken.so $(W)/tiny-static $(W)/tiny-old
$(W)/libbroken.so: tests/workloads/broken.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -o $@ $<

$(W)/tiny-static: tests/workloads/tiny.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -static -o $@ $<

$(R)/old-glibc/.done:
	rm -rf $(@D)
	micromamba create -qy -p $(abspath $(@D)) -c conda-forge --no-deps sysroot_linux-64=2.17
	touch $@

OLD_ROOT := $(R)/old-glibc/x86_64-conda-linux-gnu/sysroot
$(W)/tiny-old: tests/workloads/tiny.c $(R)/old-glibc/.done
	@mkdir -p $(@D)
	$(CC) -O2 -D_GNU_SOURCE -pthread --sysroot=$(OLD_ROOT) -B$(OLD_ROOT)/usr/lib64 -L$(OLD_ROOT)/usr/lib64 \
		-idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu -o $@ $<
