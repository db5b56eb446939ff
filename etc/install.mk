# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Installs user space. Nothing here needs kernel headers.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
LIBEXECDIR ?= $(PREFIX)/libexec
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
MODPROBEDIR ?= $(PREFIX)/lib/modprobe.d
# libibverbs' own, whatever the prefix. It also tries the loader's path, but that
# covers /usr/local/lib only by ld.so.cache, which lists no link of this name.
PROVIDERDIR ?= $(VERBS_LIBDIR)/libibverbs

# Where "seqbalance run" looks, so that the tree can be moved.
SHIMDIR = $(BINDIR)/../lib/seqbalance

# The command reads this path whatever the prefix.
CONFIG := /etc/seqbalance.conf

MAN_PAGES := $(patsubst man/%.in,%,$(wildcard man/*.in))
man-path = $(MANDIR)/man$(subst .,,$(suffix $1))/$1

# each-file FUNCTION: calls it with a mode, a source and a destination.
define each-file
$(call $1,755,$(BUILD)/bin/seqbalance,$(BINDIR)/seqbalance)
$(call $1,644,$(BUILD)/lib/$(SHIM_FILE),$(LIBDIR)/$(SHIM_FILE))
$(call $1,755,$(BUILD)/lib/seqbalance/split-test,$(SHIMDIR)/split-test)
$(call $1,644,provider/libseqbalance.pc.in,$(LIBDIR)/pkgconfig/libseqbalance.pc)
$(call $1,644,etc/seqbalance.driver,$(DATADIR)/seqbalance/seqbalance.driver)
$(call $1,755,etc/modprobe.d/load.sh.in,$(LIBEXECDIR)/seqbalance/load)
$(call $1,644,etc/modprobe.d/seqbalance.conf.in,$(MODPROBEDIR)/seqbalance.conf)
$(call $1,644,etc/systemd/seqbalance.service.in,$(UNITDIR)/seqbalance.service)
$(call $1,644,include/uapi/linux/seqbalance.h,$(INCLUDEDIR)/linux/seqbalance.h)
$(call $1,644,include/infiniband/seqbalancedv.h,$(INCLUDEDIR)/infiniband/seqbalancedv.h)
$(foreach page,$(MAN_PAGES),$(call $1,644,man/$(page).in,$(call man-path,$(page)))
)
$(call $1,644,etc/completion/seqbalance.sh,$(DATADIR)/bash-completion/completions/seqbalance)
$(call $1,644,etc/prometheus/seqbalance.rules.yml,$(DATADIR)/seqbalance/seqbalance.rules.yml)
$(call $1,644,etc/grafana/seqbalance.json,$(DATADIR)/seqbalance/grafana.json)
endef

# each-link FUNCTION: calls it with the place of a link to the library.
define each-link
$(call $1,$(LIBDIR)/$(SHIM_SONAME))
$(call $1,$(LIBDIR)/libseqbalance.so)
$(call $1,$(SHIMDIR)/shim.so)
$(if $(VERBS_ABI),$(call $1,$(PROVIDERDIR)/$(SHIM_AS_PROVIDER)))
endef

EXPANDED := VERSION PREFIX BINDIR LIBDIR LIBEXECDIR INCLUDEDIR DATADIR CONFIG
EXPAND = sed $(foreach v,$(EXPANDED),-e 's|@$v@|$($v)|g')

install-file = @echo "  INSTALL $(DESTDIR)$3" && \
	install -D -m $1 $2 "$(DESTDIR)$3" \
	$(if $(filter %.in,$2),&& $(EXPAND) -i "$(DESTDIR)$3")
remove-file = rm -f "$(DESTDIR)$3"
install-link = @echo "  LINK    $(DESTDIR)$1" && \
	mkdir -p -m 755 "$(DESTDIR)$(dir $1)" && \
	ln -sfrT "$(DESTDIR)$(LIBDIR)/$(SHIM_FILE)" "$(DESTDIR)$1"
remove-link = rm -f "$(DESTDIR)$1"
LDCONFIG = $(if $(DESTDIR),,-PATH=$$PATH:/sbin ldconfig)

.PHONY: install uninstall

install: cli shim ## Install user space; takes DESTDIR=, PREFIX= and LIBDIR=
	$(call each-file,install-file)
	$(call each-link,install-link)
	$(LDCONFIG)
	$(if $(shell test -e "$(DESTDIR)$(CONFIG)" && echo y), \
		@echo "  KEEP    $(DESTDIR)$(CONFIG)", \
		$(call install-file,644,etc/seqbalance.conf,$(CONFIG)))

uninstall: ## Remove user space, but keep an edited seqbalance.conf
	$(call each-link,remove-link)
	$(call each-file,remove-file)
	$(LDCONFIG)
	! cmp -s etc/seqbalance.conf "$(DESTDIR)$(CONFIG)" || rm "$(DESTDIR)$(CONFIG)"
	for dir in "$(DESTDIR)$(LIBEXECDIR)/seqbalance" \
		"$(DESTDIR)$(DATADIR)/seqbalance" "$(DESTDIR)$(SHIMDIR)"; do \
		test ! -d "$$dir" || rmdir --ignore-fail-on-non-empty "$$dir"; \
	done
