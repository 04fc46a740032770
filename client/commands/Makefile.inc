libclient_a_SOURCES = \
	client/commands/commands.c \
	client/commands/commands.h \
	client/commands/complete.c \
	client/commands/complete.h \
	client/commands/diagnosis.c \
	client/commands/diagnosis.h \
	client/commands/diff.c \
	client/commands/doctor.c \
	client/commands/event_names.c \
	client/commands/event_names.h \
	client/commands/event_pmu.c \
	client/commands/event_pmu.h \
	client/commands/jmh.c \
	client/commands/launch.c \
	client/commands/launch.h \
	client/commands/link.c \
	client/commands/link.h \
	client/commands/options.c \
	client/commands/options.h \
	client/commands/output.c \
	client/commands/output.h \
	client/commands/pager.c \
	client/commands/pager.h \
	client/commands/pids.c \
	client/commands/pids.h \
	client/commands/proxy_server.c \
	client/commands/proxy_server.h \
	client/commands/recording.c \
	client/commands/recording.h \
	client/commands/report.c \
	client/commands/run.c \
	client/commands/start.c \
	client/commands/threads.c \
	client/commands/top.c \
	client/commands/top_screen.c \
	client/commands/top_screen.h \
	client/commands/trials.c

# The other parts of the memory proxy.
libcommon_a_SOURCES += common/memory_proxy.h common/yama.c common/yama.h
libsampler_a_SOURCES += daemon/sampler/proxy_client.c daemon/sampler/proxy_client.h

tests_unit_unit_tests_SOURCES += tests/unit/diagnosis_test.c tests/unit/proxy_test.c tests/unit/spawn_test.c
