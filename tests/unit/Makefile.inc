tests_unit_unit_tests_SOURCES = \
	tests/unit/bpf_test.c \
	tests/unit/budget_test.c \
	tests/unit/common_test.c \
	tests/unit/config_test.c \
	tests/unit/diagnosis_test.c \
	tests/unit/events_test.c \
	tests/unit/gate_test.c \
	tests/unit/governor_test.c \
	tests/unit/isa_test.c \
	tests/unit/jitdump_test.c \
	tests/unit/kernel_version_test.c \
	tests/unit/main.c \
	tests/unit/mappings_test.c \
	tests/unit/merger_test.c \
	tests/unit/perf_records_test.c \
	tests/unit/proxy_test.c \
	tests/unit/replay.c \
	tests/unit/replay.h \
	tests/unit/report_test.c \
	tests/unit/resolver_test.c \
	tests/unit/sandbox_test.c \
	tests/unit/skid_test.c \
	tests/unit/spawn_test.c \
	tests/unit/store_test.c \
	tests/unit/symbols_test.c \
	tests/unit/test.h \
	tests/unit/wall_test.c
