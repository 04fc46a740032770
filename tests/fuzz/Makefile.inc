# "make fuzz-seeds" replays the seeds; "make fuzz" searches, for FUZZ_SECONDS with each of FUZZERS.

FUZZERS = $(patsubst $(srcdir)/tests/fuzz/%_fuzzer.c,%,$(wildcard $(srcdir)/tests/fuzz/*_fuzzer.c))
FUZZ_SECONDS = 600

EXTRA_DIST += tests/fuzz/fixtures tests/fuzz/seeds tests/fuzz/frozen_jvm.h tests/fuzz/fuzz.h $(FUZZERS:%=tests/fuzz/%_fuzzer.c)

if FUZZING
check_LIBRARIES = tests/fuzz/libfuzz.a
tests_fuzz_libfuzz_a_SOURCES = tests/fuzz/frozen_jvm.c tests/fuzz/fuzz.c tests/unit/fake_python.c \
	tests/unit/made_up_builtins.c tests/unit/made_up_v8.c tests/unit/phased_trial.c tests/unit/replay.c

tests/fuzz/%_fuzzer: tests/fuzz/%_fuzzer.c tests/fuzz/libfuzz.a $(all_libraries)
	$(AM_V_CCLD)$(COMPILE) -fsanitize=fuzzer $(AM_LDFLAGS) $(LDFLAGS) $($*_link_flags) -o $@ $< tests/fuzz/libfuzz.a $(all_libraries) $(all_libs)

live_jvm_link_flags = -Wl,--wrap=process_read_some,--wrap=vm_structs_field

tests/fuzz/Busy.class: tests/fuzz/fixtures/Busy.java
	$(AM_V_GEN)javac -g --release 8 -Xlint:all,-options -Werror -d $(@D) $<

fixture_flags = -O1 -nostdlib -Wl,-Ttext-segment=0x400000,-z,noseparate-code,-z,norelro,-z,noexecstack

tests/fuzz/jvm.elf: tests/fuzz/fixtures/jvm.c
	$(AM_V_GEN)$(CC) $(fixture_flags) -static -fno-pie -Wl,-e,samples -o $@ $<

tests/fuzz/rules.elf: tests/fuzz/fixtures/rules.s
	$(AM_V_GEN)$(CC) $(fixture_flags) -static -Wl,--eh-frame-hdr -o $@ $<

tests/fuzz/rules.seed: tests/fuzz/rules.elf
	$(AM_V_GEN)objcopy --dump-section .eh_frame=$@ --dump-section .stack=$@.tmp $< /dev/null && cat $@.tmp >> $@ && rm $@.tmp

tests/fuzz/program-%.elf: tests/fuzz/fixtures/program.c
	$(AM_V_GEN)$(CC) $(fixture_flags) -shared -fPIC -g -gz=$* -Wl,-e,_ZN4demo7mangledEi -o $@ $<

tests/fuzz/split.elf: tests/fuzz/fixtures/program.c
	$(AM_V_GEN)$(CC) -O1 -fPIC -g -gsplit-dwarf -c -o tests/fuzz/split.o $< && \
		$(CC) $(fixture_flags) -shared -Wl,-e,_ZN4demo7mangledEi -o $@ tests/fuzz/split.o

tests/fuzz/split.dwo: tests/fuzz/split.elf ;

tests/fuzz/split.dwp: tests/fuzz/split.dwo
	$(AM_V_GEN)llvm-dwp -o $@ $<

tests/fuzz/lines-%.seed: tests/fuzz/fixtures/program.c
	$(AM_V_GEN)$(CC) $(fixture_flags) -shared -fPIC -gdwarf-$* -o $@.tmp $< && \
		objcopy --dump-section .debug_line=$@ $@.tmp && rm $@.tmp

tests/fuzz/aarch64.seed: tests/workloads/extensions_aarch64.s
	$(AM_V_GEN)aarch64-linux-gnu-as -o $@.tmp $< && aarch64-linux-gnu-objcopy -O binary $@.tmp $@ && rm $@.tmp

tests/fuzz/profile.seed: tests/fuzz/fixtures/profile.txt
	$(AM_V_GEN){ printf '\041' && protoc -I$(srcdir) --encode=hotasm.Profile proto/profile.proto; } < $< > $@.tmp && mv $@.tmp $@

aarch64_seeds = tests/fuzz/aarch64.seed
elf_seeds = tests/fuzz/program-none.elf tests/fuzz/program-zlib.elf
split_dwarf_seeds = tests/fuzz/split.dwo tests/fuzz/split.dwp
line_table_seeds = tests/fuzz/lines-4.seed tests/fuzz/lines-5.seed
embedded_elf_seeds = tests/fuzz/program-none.elf
hotspot_seeds = tests/fuzz/jvm.elf
unwind_seeds = tests/fuzz/rules.seed
profile_seeds = tests/fuzz/profile.seed $(wildcard $(srcdir)/tests/profiles/*.hotasm)
merger_seeds = tests/fuzz/profile.seed
config_seeds = $(srcdir)/packaging/hotasmd.conf
live_jvm_seconds = 600
seeds_of = $($(1)_seeds) $(wildcard $(srcdir)/tests/fuzz/seeds/$(1)/*)
fuzz_flags = -timeout=$(or $($*_seconds),10) -rss_limit_mb=2048 -artifact_prefix=tests/fuzz/$*-

fuzzers: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) tests/fuzz/libfuzz.a tests/fuzz/Busy.class
	$(MAKE) $(AM_MAKEFLAGS) $(FUZZERS:%=tests/fuzz/%_fuzzer) $(foreach name,$(FUZZERS),$($(name)_seeds))

fuzz-seeds: $(FUZZERS:%=fuzz-seeds-%)
fuzz-seeds-%: fuzzers
	tests/fuzz/$*_fuzzer $(fuzz_flags) $(or $(strip $(call seeds_of,$*)),$(error $* has no seeds))

fuzz: $(FUZZERS:%=fuzz-search-%)
fuzz-search-%: fuzzers
	$(MKDIR_P) tests/fuzz/corpus/$* && cp $(call seeds_of,$*) tests/fuzz/corpus/$*
	tests/fuzz/$*_fuzzer $(fuzz_flags) -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1 tests/fuzz/corpus/$*

CLEANFILES += tests/fuzz/*_fuzzer tests/fuzz/*.class tests/fuzz/*.elf tests/fuzz/*.seed tests/fuzz/split.*
endif
