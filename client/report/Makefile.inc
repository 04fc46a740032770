libclient_a_SOURCES += \
	client/report/arena.c \
	client/report/arena.h \
	client/report/arrows.c \
	client/report/arrows.h \
	client/report/boundaries.c \
	client/report/boundaries.h \
	client/report/collapsed_report.c \
	client/report/diff.c \
	client/report/diff.h \
	client/report/diff_report.c \
	client/report/html_report.c \
	client/report/json.c \
	client/report/json.h \
	client/report/json_report.c \
	client/report/listing.c \
	client/report/listing.h \
	client/report/pprof_report.c \
	client/report/profile.c \
	client/report/profile.h \
	client/report/regions.c \
	client/report/regions.h \
	client/report/render.c \
	client/report/render.h \
	client/report/source_files.c \
	client/report/source_files.h \
	client/report/source_roots.c \
	client/report/source_roots.h \
	client/report/stacks.c \
	client/report/stacks.h \
	client/report/summary.c \
	client/report/summary.h \
	client/report/tally.c \
	client/report/tally.h \
	client/report/text_listing.c \
	client/report/text_listing.h \
	client/report/text_page.c \
	client/report/text_page.h \
	client/report/text_report.c \
	client/report/text_table.c \
	client/report/text_table.h \
	client/report/threads_report.c \
	client/report/view.h \
	client/report/warnings.c \
	client/report/warnings.h

libcommon_a_SOURCES += common/profile_check.c common/profile_check.h
