# SPDX-License-Identifier: BSD-2-Clause
# Installing and packaging. The top Makefile includes this.
PREFIX ?= /usr/local
AGENT := libinftrace-agent.so
VERSION = $(shell cut -sd'"' -f2 user/cli/version.h)
# Where "install" puts things, quoted for the shell.
TO = '$(DESTDIR)$(PREFIX)'

.PHONY: install uninstall static deb fresh-debian native

# The man page is made from the program's help, so a cross-build also needs one that runs here.
NATIVE ?= $(BUILD)$(if $(filter $(shell uname -m)-%,$(MACHINE)),,/native)/inftrace
$(BUILD)/native/inftrace: native
	$(MAKE) BUILD=$(@D) CROSS_COMPILE= SYSROOT= CC=cc CFLAGS=-O0 CPPFLAGS= LDFLAGS=

install: all $(NATIVE)
	install -D $(BUILD)/inftrace $(TO)/bin/inftrace
	install -Dm644 $(BUILD)/agent.so $(TO)/lib/inftrace/$(AGENT)
	install -Dm644 scripts/package/completion.bash $(TO)/share/bash-completion/completions/inftrace
	page=$$(scripts/package/man-page.sh $(NATIVE) '$(PREFIX)') && \
		printf '%s\n' "$$page" | install -Dm644 /dev/stdin $(TO)/share/man/man1/inftrace.1
	find README.md docs -type f | xargs -I{} install -Dm644 {} $(TO)/share/doc/inftrace/{}

uninstall:
	rm -f $(addprefix $(TO)/,bin/inftrace share/bash-completion/completions/inftrace share/man/man1/inftrace.1)
	rm -rf $(TO)/lib/inftrace $(TO)/share/doc/inftrace

static: $(BUILD)/static/inftrace $(BUILD)/static/$(AGENT)

# The linker warns of getpwnam() and its like, which static_libc.c makes safe.
$(BUILD)/static/inftrace: $(OBJECTS) $(BUILD)/$(STATIC_SOURCE:.c=.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -o $@ $^ $(LIBS:-lyajl=-lyajl_s) \
		-lelf -ltinfo -llzma -lbz2 -lz

$(BUILD)/static/$(AGENT): $(BUILD)/agent.so
	install -Dm644 $< $@

deb: all $(NATIVE)
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/inftrace PREFIX=/usr
	scripts/package/deb.sh $(BUILD)/deb $(VERSION) $(MACHINE) $(NATIVE) "$$($(CC) -print-prog-name=strip)"

# Not in $(BUILD), all of which "make test" hands to the checkout's owner.
ROOT := /var/cache/inftrace/fresh-debian
fresh-debian:
	scripts/setup.sh $@
	scripts/fresh-debian.sh '$(ROOT)'
