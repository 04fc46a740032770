libcommon_a_SOURCES = \
	common/base.c \
	common/base.h \
	common/bounds.h \
	common/clone_suffix.c \
	common/clone_suffix.h \
	common/cursor.c \
	common/cursor.h \
	common/framing.c \
	common/framing.h \
	common/id_index.c \
	common/id_index.h \
	common/log.c \
	common/log.h \
	common/map.c \
	common/map.h \
	common/os/cgroup.c \
	common/os/cgroup.h \
	common/os/clock.h \
	common/os/credentials.c \
	common/os/credentials.h \
	common/os/install.c \
	common/os/install.h \
	common/os/io.c \
	common/os/io.h \
	common/os/kernel_version.c \
	common/os/kernel_version.h \
	common/os/machine.c \
	common/os/machine.h \
	common/os/memory_proxy.h \
	common/os/pidfd.h \
	common/os/proc.c \
	common/os/proc.h \
	common/os/spawn.c \
	common/os/spawn.h \
	common/os/unix_socket.c \
	common/os/unix_socket.h \
	common/os/yama.c \
	common/os/yama.h \
	common/prefetch.h \
	common/profile_check.c \
	common/profile_check.h \
	common/quantity.c \
	common/quantity.h \
	common/script_names.h \
	common/string_table.c \
	common/string_table.h \
	common/suggest.c \
	common/suggest.h \
	common/symbolizer_messages.h \
	common/text.c \
	common/text.h \
	common/trial_names.h
if AARCH64
libcommon_a_SOURCES += \
	common/os/machine_aarch64.c
else
libcommon_a_SOURCES += \
	common/os/machine_x86.c
endif
