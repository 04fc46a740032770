# Each program is a thin main.c over a library that the tests link too.

statedir = $(localstatedir)/lib/hotasm

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir) -I$(builddir) \
	-DPKGLIBEXECDIR='"$(pkglibexecdir)"' -DSBINDIR='"$(sbindir)"' -DDATADIR='"$(datadir)"' \
	-DSTATEDIR='"$(statedir)"' -DCONFIG_PATH='"$(sysconfdir)/hotasmd.conf"' \
	-DSOURCE_DIRECTORY='"$(abs_srcdir)"' \
	$(PROTOBUF_CFLAGS) $(SYSTEMD_CFLAGS) $(INIH_CFLAGS) $(ELF_CFLAGS) $(SECCOMP_CFLAGS) $(ZSTD_CFLAGS) \
	$(XXHASH_CFLAGS) \
	$(JANSSON_CFLAGS) $(BPF_CFLAGS) $(DEFLATE_CFLAGS) $(LZMA_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wvla \
	-Wno-unused-parameter -Wno-missing-field-initializers -Wno-format-truncation -Wno-unknown-warning-option \
	-fstack-protector-strong -fPIE -U_FORTIFY_SOURCE $(CHECK_CFLAGS) $(WERROR)
AM_LDFLAGS = -pie -Wl,-z,relro,-z,now,--as-needed
ARFLAGS = cr

bin_PROGRAMS = hotasmctl
sbin_PROGRAMS = hotasmd
pkglibexec_PROGRAMS = hotasm-sampler hotasm-resolver
noinst_LIBRARIES = libclient.a libcommon.a libelffile.a libisa.a libresolver.a libsampler.a libservice.a

service_libs = $(SYSTEMD_LIBS) $(INIH_LIBS) $(PROTOBUF_LIBS)
sampler_libs = $(BPF_LIBS)
resolver_libs = $(ELF_LIBS) $(DEFLATE_LIBS) $(LZMA_LIBS) \
	$(IBERTY_LIBS) $(SECCOMP_LIBS) $(ZSTD_LIBS) $(ZYDIS_LIBS) $(PROTOBUF_LIBS)
client_libs = $(NCURSES_LIBS) $(DEFLATE_LIBS) $(JANSSON_LIBS) $(ZSTD_LIBS) $(ZYDIS_LIBS) $(PROTOBUF_LIBS) -lm -lresolv

hotasmd_SOURCES = daemon/service/main.c
hotasmd_LDADD = libservice.a libcommon.a $(service_libs)
hotasm_sampler_SOURCES = daemon/sampler/main.c
hotasm_sampler_LDADD = libsampler.a libcommon.a $(sampler_libs)
hotasm_resolver_SOURCES = daemon/resolver/main.c
hotasm_resolver_LDADD = libresolver.a libelffile.a libisa.a libcommon.a $(resolver_libs)
hotasmctl_SOURCES = client/commands/main.c
hotasmctl_LDADD = libclient.a libisa.a libcommon.a $(client_libs)

include client/Makefile.inc
include common/Makefile.inc
include daemon/Makefile.inc
include elf/Makefile.inc
include isa/Makefile.inc
include tests/unit/Makefile.inc

# Generated code

protos = proto/control.proto proto/otlp.proto proto/pprof.proto proto/profile.proto
nodist_libclient_a_SOURCES = proto/otlp.pb-c.c proto/pprof.pb-c.c
nodist_libcommon_a_SOURCES = proto/control.pb-c.c proto/profile.pb-c.c
bpf_programs = bpf/sample.bpf.c bpf/tasks.bpf.c
BUILT_SOURCES = $(protos:.proto=.pb-c.h) $(bpf_programs:.bpf.c=.skel.h)
CLEANFILES = $(BUILT_SOURCES) $(nodist_libclient_a_SOURCES) $(nodist_libcommon_a_SOURCES) $(bpf_programs:.c=.o)

proto/%.pb-c.c proto/%.pb-c.h: $(srcdir)/proto/%.proto
	$(AM_V_GEN)$(PROTOC_C) -I$(srcdir) --c_out=. $<

bpf_flags = -target bpf -O2 -g -Wall $(WERROR) -I$(srcdir) $(BPF_CFLAGS) -isystem $(ASM_HEADERS) -D__$(host_cpu)__

bpf/%.skel.h: $(srcdir)/bpf/%.bpf.c $(filter-out %.skel.h,$(wildcard $(srcdir)/bpf/*.h)) $(srcdir)/common/bounds.h \
		$(srcdir)/daemon/capture.h $(srcdir)/daemon/capture_walk.h
	$(AM_V_GEN)$(MKDIR_P) bpf && $(CLANG) $(bpf_flags) -c $< -o bpf/$*.tmp.o && \
		$(BPFTOOL) gen object bpf/$*.bpf.o bpf/$*.tmp.o && rm bpf/$*.tmp.o && \
		$(BPFTOOL) gen skeleton bpf/$*.bpf.o > $@.tmp && mv $@.tmp $@

EXTRA_DIST = $(protos) $(bpf_programs) LICENSE quickstart .clang-format .clang-tidy tests/run tests/structure.py tests/.shellcheckrc tests/unit/.clang-tidy \
	tests/bench tests/collector tests/package tests/system tests/vm tests/workloads tests/profiles

# The assembler embeds the page's files in the client, the markup first.
page = $(srcdir)/client/render/page
page_files = $(page)/page.html $(sort $(wildcard $(page)/styles/*.css $(page)/*.js $(page)/*/*.js))
EXTRA_DIST += client/render/page tests/page .prettierrc
BUILT_SOURCES += client/render/html/page_files.h

client/render/html/page_files.h: $(page_files) $(sort $(dir $(page_files)))
	$(AM_V_GEN)$(MKDIR_P) $(@D) && echo '#define PAGE_FILES "$(page_files:$(page)/%=%)"' | sed -E 's/(\.[a-z]+) /\1, /g' > $@

include packaging/Makefile.inc

# The JMH plugin, installed as a plain jar and in a Maven repository of its own.

jmh_sources = client/jmh/pom.xml client/jmh/src/main/java/hotasm.java \
	client/jmh/src/main/java/org/hotasm/jmh/Fork.java \
	client/jmh/src/main/java/org/hotasm/jmh/ForkGap.java \
	client/jmh/src/main/java/org/hotasm/jmh/HotasmProfiler.java \
	client/jmh/src/main/java/org/hotasm/jmh/Hotasmctl.java \
	client/jmh/src/main/java/org/hotasm/jmh/JsonReport.java \
	client/jmh/src/main/java/org/hotasm/jmh/Options.java \
	client/jmh/src/main/java/org/hotasm/jmh/Reports.java \
	client/jmh/src/main/java/org/hotasm/jmh/Tables.java \
	client/jmh/src/main/java/org/hotasm/jmh/Trial.java \
	client/jmh/src/main/resources/META-INF/services/org.openjdk.jmh.profile.Profiler
EXTRA_DIST += $(jmh_sources)

if HAVE_MAVEN
plugindir = $(datadir)/java
plugin_DATA = hotasm-jmh.jar hotasm-jmh.pom
repositorydir = $(datadir)/maven-repo/org/hotasm/hotasm-jmh/$(VERSION)
repository_DATA = hotasm-jmh-$(VERSION).jar hotasm-jmh-$(VERSION).pom
CLEANFILES += $(plugin_DATA) $(repository_DATA)

hotasm-jmh.jar: $(jmh_sources)
	$(AM_V_GEN)$(MVN) -q -B $(MVNFLAGS) -f $(srcdir)/client/jmh/pom.xml -Dhotasm.output=$(abs_builddir)/maven-output \
		$(if $(WERROR),-Dmaven.compiler.failOnWarning) resources:resources compiler:compile jar:jar shade:shade && \
		cp maven-output/$@ $@ && rm -rf maven-output

hotasm-jmh.pom: client/jmh/pom.xml
	$(AM_V_GEN)cat $< > $@

hotasm-jmh-$(VERSION).%: hotasm-jmh.%
	$(AM_V_GEN)cp $< $@
endif

# Everything but the plugin, for which Maven needs the network.
programs: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) $(PROGRAMS)

# Tests. "make check" runs those that need no root; tests/run runs all.

if HAVE_CMOCKA
check_PROGRAMS = tests/unit/unit-tests
TESTS = $(check_PROGRAMS)
endif
all_libraries = libclient.a libresolver.a libsampler.a libservice.a libelffile.a libisa.a libcommon.a
all_libs = $(client_libs) $(resolver_libs) $(sampler_libs) $(service_libs)
tests_unit_unit_tests_LDADD = $(all_libraries) $(all_libs) $(CMOCKA_LIBS)

include tests/fuzz/Makefile.inc

# Side by side with the peers; see docs/performance.md. It starts a daemon, so it needs root.
bench: all
	python3 -B $(srcdir)/tests/bench/run.py $(abs_builddir) $(ROWS)

print-tidy-flags:
	@printf '%s ' -std=gnu11 $(subst -include config.h,-include $(abs_builddir)/config.h,$(AM_CPPFLAGS)) -I$(abs_builddir); echo

.PHONY: bench deb fuzz fuzz-seeds fuzzers print-tidy-flags programs static-tarball
