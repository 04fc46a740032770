# Each program is a thin main.c over a library that the tests link too.

statedir = $(localstatedir)/lib/hotasm

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir) -I$(builddir) \
	-DPKGLIBEXECDIR='"$(pkglibexecdir)"' -DSBINDIR='"$(sbindir)"' -DDATADIR='"$(datadir)"' \
	-DSTATEDIR='"$(statedir)"' -DCONFIG_PATH='"$(sysconfdir)/hotasmd.conf"' \
	-DSOURCE_DIRECTORY='"$(abs_srcdir)"' \
	$(PROTOBUF_CFLAGS) $(SYSTEMD_CFLAGS) $(INIH_CFLAGS) $(ELF_CFLAGS) $(SECCOMP_CFLAGS) $(ZSTD_CFLAGS) \
	$(JANSSON_CFLAGS) $(BPF_CFLAGS) $(DEFLATE_CFLAGS) $(LZMA_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wvla \
	-Wno-unused-parameter -Wno-missing-field-initializers -Wno-format-truncation -Wno-unknown-warning-option \
	-fstack-protector-strong -fPIE -U_FORTIFY_SOURCE $(CHECK_CFLAGS) $(WERROR)
AM_LDFLAGS = -pie -Wl,-z,relro,-z,now,--as-needed
ARFLAGS = cr

bin_PROGRAMS = hotasmctl
sbin_PROGRAMS = hotasmd
pkglibexec_PROGRAMS = hotasm-sampler hotasm-resolver
noinst_LIBRARIES = libcommon.a libservice.a libsampler.a libresolver.a libclient.a

service_libs = $(SYSTEMD_LIBS) $(INIH_LIBS) $(PROTOBUF_LIBS)
sampler_libs = $(BPF_LIBS)
resolver_libs = $(ELF_LIBS) $(DEFLATE_LIBS) $(LZMA_LIBS) \
	$(IBERTY_LIBS) $(SECCOMP_LIBS) $(ZSTD_LIBS) $(ZYDIS_LIBS) $(PROTOBUF_LIBS)
client_libs = $(NCURSES_LIBS) $(DEFLATE_LIBS) $(JANSSON_LIBS) $(ZSTD_LIBS) $(ZYDIS_LIBS) $(PROTOBUF_LIBS)

hotasmd_SOURCES = daemon/service/main.c
hotasmd_LDADD = libservice.a libcommon.a $(service_libs)
hotasm_sampler_SOURCES = daemon/sampler/main.c
hotasm_sampler_LDADD = libsampler.a libcommon.a $(sampler_libs)
hotasm_resolver_SOURCES = daemon/resolver/main.c
hotasm_resolver_LDADD = libresolver.a libcommon.a $(resolver_libs)
hotasmctl_SOURCES = client/commands/main.c
hotasmctl_LDADD = libclient.a libcommon.a $(client_libs)

libcommon_a_SOURCES = \
	common/base.c common/base.h common/bounds.h common/clock.h common/credentials.c common/credentials.h \
	common/cursor.c common/cursor.h common/disasm.c common/disasm.h common/framing.c common/framing.h \
	common/install.c common/install.h common/io.c common/io.h common/log.c common/log.h common/map.c common/map.h \
	common/proc.c common/proc.h common/quantity.c common/quantity.h common/spawn.c common/spawn.h \
	common/string_table.c common/string_table.h common/suggest.c common/suggest.h common/text.c common/text.h \
	common/trial_names.h common/unix_socket.c common/unix_socket.h common/x86_mnemonic.c common/x86_mnemonic.h

libservice_a_SOURCES = \
	daemon/messages.h daemon/service/accounts.c daemon/service/accounts.h daemon/service/admission.c \
	daemon/service/admission.h daemon/service/audit.c daemon/service/audit.h daemon/service/budget.c \
	daemon/service/budget.h daemon/service/caller.c daemon/service/caller.h daemon/service/config.c \
	daemon/service/config.h daemon/service/connection.c daemon/service/connection.h daemon/service/gate.c \
	daemon/service/gate.h daemon/service/listener.c daemon/service/listener.h daemon/service/order.c \
	daemon/service/order.h daemon/service/rate.h daemon/service/record.c daemon/service/record.h \
	daemon/service/refusals.c daemon/service/refusals.h daemon/service/requests.c daemon/service/requests.h \
	daemon/service/retention.c daemon/service/retention.h daemon/service/sampler_process.c \
	daemon/service/sampler_process.h daemon/service/selection.c daemon/service/selection.h \
	daemon/service/service.c daemon/service/service.h daemon/service/settings.c daemon/service/settings.h \
	daemon/service/store.c daemon/service/store.h daemon/service/trial.c daemon/service/trial.h

libsampler_a_SOURCES = \
	bpf/records.h bpf/task_ids.h daemon/sampler/access.c daemon/sampler/access.h daemon/sampler/attachment.c \
	daemon/sampler/attachment.h daemon/sampler/backend.h daemon/sampler/bpf_backend.c \
	daemon/sampler/bpf_support.c daemon/sampler/bpf_support.h daemon/sampler/caveats.c daemon/sampler/caveats.h \
	daemon/sampler/duplicates.c daemon/sampler/duplicates.h daemon/sampler/event_plan.c \
	daemon/sampler/event_plan.h daemon/sampler/event_set.c daemon/sampler/event_set.h daemon/sampler/governor.c \
	daemon/sampler/governor.h daemon/sampler/kernel_names.c daemon/sampler/kernel_names.h \
	daemon/sampler/mappings.c daemon/sampler/mappings.h daemon/sampler/outbox.c daemon/sampler/outbox.h \
	daemon/sampler/perf_backend.c daemon/sampler/perf_host.c daemon/sampler/perf_host.h \
	daemon/sampler/perf_rings.c daemon/sampler/perf_rings.h daemon/sampler/profile_sink.c \
	daemon/sampler/profile_sink.h daemon/sampler/recorder.c daemon/sampler/recorder.h daemon/sampler/registers.c \
	daemon/sampler/registers.h daemon/sampler/sampler.c daemon/sampler/sampler.h daemon/sampler/stack_copy.c \
	daemon/sampler/stack_copy.h daemon/sampler/targets.c daemon/sampler/targets.h daemon/sampler/task.c \
	daemon/sampler/task.h daemon/sampler/thread_probe.c daemon/sampler/thread_probe.h daemon/sampler/threads.c \
	daemon/sampler/threads.h daemon/sampler/tracker.c daemon/sampler/tracker.h daemon/sampler/tree.c \
	daemon/sampler/tree.h daemon/sampler/wall.c daemon/sampler/wall.h

libresolver_a_SOURCES = \
	daemon/resolver/catalog.c daemon/resolver/catalog.h daemon/resolver/code_targets.c \
	daemon/resolver/code_targets.h daemon/resolver/compress.c daemon/resolver/compress.h daemon/resolver/counts.c \
	daemon/resolver/counts.h daemon/resolver/debug_file.c daemon/resolver/debug_file.h \
	daemon/resolver/debug_info.c daemon/resolver/debug_info.h daemon/resolver/demangle.c \
	daemon/resolver/demangle.h daemon/resolver/dwarf_expression.c daemon/resolver/dwarf_expression.h \
	daemon/resolver/dwarf_lines.c daemon/resolver/dwarf_lines.h daemon/resolver/elf_code.c \
	daemon/resolver/elf_code.h daemon/resolver/elf_file.c daemon/resolver/elf_file.h \
	daemon/resolver/hotspot/blob.c daemon/resolver/hotspot/blob.h daemon/resolver/hotspot/comments.c \
	daemon/resolver/hotspot/comments.h daemon/resolver/hotspot/frames.c daemon/resolver/hotspot/hotspot_code.c \
	daemon/resolver/hotspot/hotspot_code.h daemon/resolver/hotspot/java_method.c \
	daemon/resolver/hotspot/java_method.h daemon/resolver/hotspot/java_threads.c \
	daemon/resolver/hotspot/java_threads.h daemon/resolver/hotspot/layout.c daemon/resolver/hotspot/layout.h \
	daemon/resolver/hotspot/routines.c daemon/resolver/hotspot/routines.h daemon/resolver/hotspot/scopes.c \
	daemon/resolver/hotspot/scopes.h daemon/resolver/hotspot/tables.c daemon/resolver/hotspot/tables.h \
	daemon/resolver/hotspot/vm.c daemon/resolver/hotspot/vm.h daemon/resolver/image.c daemon/resolver/image.h \
	daemon/resolver/inbox.c daemon/resolver/inbox.h daemon/resolver/jit_code.c daemon/resolver/jit_files.c \
	daemon/resolver/jit_files.h daemon/resolver/jit_table.c daemon/resolver/jit_table.h daemon/resolver/jitdump.c \
	daemon/resolver/jitdump.h daemon/resolver/jitdump_lines.c daemon/resolver/live_code.c \
	daemon/resolver/live_code.h daemon/resolver/perf_map.c daemon/resolver/perf_map.h daemon/resolver/plt.c \
	daemon/resolver/plt.h daemon/resolver/process.c daemon/resolver/process.h daemon/resolver/profile_writer.c \
	daemon/resolver/profile_writer.h daemon/resolver/range_index.c daemon/resolver/range_index.h \
	daemon/resolver/resolver.c daemon/resolver/resolver.h daemon/resolver/runtime_hint.c \
	daemon/resolver/runtime_hint.h daemon/resolver/sandbox.c daemon/resolver/sandbox.h daemon/resolver/sources.c \
	daemon/resolver/sources.h daemon/resolver/stdio_buffers.c daemon/resolver/stdio_buffers.h \
	daemon/resolver/symbols.c daemon/resolver/symbols.h daemon/resolver/target_file.c \
	daemon/resolver/target_file.h daemon/resolver/unwind.c daemon/resolver/unwind.h daemon/resolver/unwind_cfi.c \
	daemon/resolver/unwind_frame_pointer.c

libclient_a_SOURCES = \
	client/commands/commands.c client/commands/commands.h client/commands/complete.c client/commands/complete.h \
	client/commands/diff.c client/commands/doctor.c client/commands/event_names.c client/commands/event_names.h \
	client/commands/event_pmu.c client/commands/event_pmu.h client/commands/jmh.c client/commands/launch.c \
	client/commands/launch.h client/commands/link.c client/commands/link.h client/commands/options.c \
	client/commands/options.h client/commands/output.c client/commands/output.h client/commands/pager.c \
	client/commands/pager.h client/commands/pids.c client/commands/pids.h client/commands/recording.c \
	client/commands/recording.h client/commands/report.c client/commands/run.c client/commands/start.c \
	client/commands/threads.c client/commands/top.c client/commands/top_screen.c client/commands/top_screen.h \
	client/commands/trials.c client/report/arena.c client/report/arena.h client/report/arrows.c \
	client/report/arrows.h client/report/boundaries.c client/report/boundaries.h client/report/collapsed_report.c \
	client/report/diff.c client/report/diff.h client/report/diff_report.c client/report/html_report.c \
	client/report/json.c client/report/json.h client/report/json_report.c client/report/listing.c \
	client/report/listing.h client/report/pprof_report.c client/report/profile.c client/report/profile.h \
	client/report/profile_check.c client/report/profile_check.h client/report/regions.c client/report/regions.h \
	client/report/render.c client/report/render.h client/report/source_files.c client/report/source_files.h \
	client/report/stacks.c client/report/stacks.h client/report/summary.c client/report/summary.h \
	client/report/tally.c client/report/tally.h client/report/text_listing.c client/report/text_listing.h \
	client/report/text_page.c client/report/text_page.h client/report/text_report.c client/report/text_table.c \
	client/report/text_table.h client/report/threads_report.c client/report/view.h client/report/warnings.c \
	client/report/warnings.h

# Generated code

protos = proto/control.proto proto/pprof.proto proto/profile.proto
nodist_libclient_a_SOURCES = proto/pprof.pb-c.c
nodist_libcommon_a_SOURCES = proto/control.pb-c.c proto/profile.pb-c.c
bpf_programs = bpf/sample.bpf.c bpf/tasks.bpf.c
BUILT_SOURCES = proto/control.pb-c.h proto/pprof.pb-c.h proto/profile.pb-c.h $(bpf_programs:.bpf.c=.skel.h)
CLEANFILES = $(BUILT_SOURCES) $(nodist_libclient_a_SOURCES) $(nodist_libcommon_a_SOURCES) $(bpf_programs:.c=.o)

proto/%.pb-c.c proto/%.pb-c.h: $(srcdir)/proto/%.proto
	$(AM_V_GEN)$(PROTOC_C) -I$(srcdir) --c_out=. $<

bpf_flags = -target bpf -O2 -g -Wall $(WERROR) -I$(srcdir) $(BPF_CFLAGS) -idirafter /usr/include/$(MULTIARCH) -D__x86_64__

bpf/%.skel.h: $(srcdir)/bpf/%.bpf.c $(srcdir)/bpf/records.h $(srcdir)/bpf/task_ids.h $(srcdir)/common/bounds.h
	$(AM_V_GEN)$(MKDIR_P) bpf && $(CLANG) $(bpf_flags) -c $< -o bpf/$*.tmp.o && \
		$(BPFTOOL) gen object bpf/$*.bpf.o bpf/$*.tmp.o && rm bpf/$*.tmp.o && \
		$(BPFTOOL) gen skeleton bpf/$*.bpf.o > $@.tmp && mv $@.tmp $@

EXTRA_DIST = $(protos) $(bpf_programs) LICENSE quickstart .clang-format .clang-tidy tests/run tests/.shellcheckrc tests/unit/.clang-tidy \
	tests/bench tests/package tests/system tests/workloads tests/profiles

# The assembler embeds these in the client.
page_files = client/report/page/page.html client/report/page/page.css client/report/page/model.js \
	client/report/page/flame.js client/report/page/listing.js client/report/page/main.js
EXTRA_DIST += $(page_files) tests/page .prettierrc
client/report/html_report.o: $(page_files)

include packaging/Makefile.inc

# The JMH plugin, installed as a plain jar and in a Maven repository of its own.

jmh_sources = client/jmh/pom.xml client/jmh/src/main/java/hotasm.java \
	client/jmh/src/main/java/org/hotasm/jmh/HotasmProfiler.java client/jmh/src/main/java/org/hotasm/jmh/Hotasmctl.java \
	client/jmh/src/main/java/org/hotasm/jmh/Options.java client/jmh/src/main/java/org/hotasm/jmh/Reports.java \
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
		$(if $(WERROR),-Dmaven.compiler.failOnWarning) resources:resources compiler:compile jar:jar && \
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
all_libraries = libclient.a libresolver.a libsampler.a libservice.a libcommon.a
all_libs = $(client_libs) $(resolver_libs) $(sampler_libs) $(service_libs)
tests_unit_unit_tests_LDADD = $(all_libraries) $(all_libs) $(CMOCKA_LIBS)
tests_unit_unit_tests_SOURCES = \
	tests/unit/common_test.c tests/unit/config_test.c tests/unit/events_test.c tests/unit/gate_test.c \
	tests/unit/governor_test.c tests/unit/jitdump_test.c tests/unit/main.c tests/unit/replay.c \
	tests/unit/replay.h tests/unit/report_test.c tests/unit/resolver_test.c tests/unit/sandbox_test.c \
	tests/unit/test.h

include tests/fuzz/Makefile.inc

# Side by side with the peers; see docs/performance.md. It starts a daemon, so it needs root.
bench: all
	python3 -B $(srcdir)/tests/bench/run.py $(abs_builddir) $(ROWS)

print-tidy-flags:
	@printf '%s ' -std=gnu11 $(subst -include config.h,-include $(abs_builddir)/config.h,$(AM_CPPFLAGS)) -I$(abs_builddir); echo

.PHONY: bench deb fuzz fuzz-seeds fuzzers print-tidy-flags programs
