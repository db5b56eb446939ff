# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Installs user space. Nothing here needs kernel headers.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBEXECDIR ?= $(PREFIX)/libexec
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
MODPROBEDIR ?= $(PREFIX)/lib/modprobe.d

# The command reads this path whatever the prefix.
CONFIG := /etc/seqbalance.conf

# each-file FUNCTION: calls it with a mode, a source and a destination.
define each-file
$(call $1,755,$(BUILD)/bin/seqbalance,$(BINDIR)/seqbalance)
$(call $1,755,etc/modprobe.d/load.sh.in,$(LIBEXECDIR)/seqbalance/load)
$(call $1,644,etc/modprobe.d/seqbalance.conf.in,$(MODPROBEDIR)/seqbalance.conf)
$(call $1,644,etc/systemd/seqbalance.service.in,$(UNITDIR)/seqbalance.service)
$(call $1,644,include/uapi/linux/seqbalance.h,$(INCLUDEDIR)/linux/seqbalance.h)
$(call $1,644,man/seqbalance.8.in,$(MANDIR)/man8/seqbalance.8)
$(call $1,644,man/seqbalance.conf.5.in,$(MANDIR)/man5/seqbalance.conf.5)
$(call $1,644,etc/completion/seqbalance.sh,$(DATADIR)/bash-completion/completions/seqbalance)
$(call $1,644,etc/prometheus/seqbalance.rules.yml,$(DATADIR)/seqbalance/seqbalance.rules.yml)
endef

EXPAND = sed $(foreach v,VERSION BINDIR LIBEXECDIR DATADIR CONFIG,-e 's|@$v@|$($v)|g')

install-file = @echo "  INSTALL $(DESTDIR)$3" && \
	install -D -m $1 $2 "$(DESTDIR)$3" \
	$(if $(filter %.in,$2),&& $(EXPAND) -i "$(DESTDIR)$3")
remove-file = rm -f "$(DESTDIR)$3"

.PHONY: install uninstall

install: cli ## Install user space; takes DESTDIR= and PREFIX=
	$(call each-file,install-file)
	$(if $(shell test -e "$(DESTDIR)$(CONFIG)" && echo y), \
		@echo "  KEEP    $(DESTDIR)$(CONFIG)", \
		$(call install-file,644,etc/seqbalance.conf,$(CONFIG)))

uninstall: ## Remove user space, but keep an edited seqbalance.conf
	$(call each-file,remove-file)
	! cmp -s etc/seqbalance.conf "$(DESTDIR)$(CONFIG)" || rm "$(DESTDIR)$(CONFIG)"
	for dir in "$(DESTDIR)$(LIBEXECDIR)" "$(DESTDIR)$(DATADIR)"; do \
		test ! -d "$$dir/seqbalance" || \
			rmdir --ignore-fail-on-non-empty "$$dir/seqbalance"; \
	done
