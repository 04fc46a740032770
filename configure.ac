AC_PREREQ([2.69])
AC_INIT([hotasm], [0.1.0])
AC_CONFIG_SRCDIR([daemon/messages.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability -Wno-override])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*linux*|aarch64-*linux*], [], [AC_MSG_ERROR([hotasm runs on x86-64 and aarch64 Linux only])])
AM_CONDITIONAL([AARCH64], [test "$host_cpu" = aarch64])

dnl NEED_PROGRAM(VARIABLE, NAMES, DEBIAN-PACKAGE)
AC_DEFUN([NEED_PROGRAM], [
	AC_ARG_VAR([$1], [path of $2])
	AC_PATH_PROGS([$1], [$2], [], [$PATH:/usr/sbin:/sbin])
	AS_IF([test -z "$$1"], [AC_MSG_ERROR([$2 is missing; on Debian, install $3])])])

dnl NEED_LIBRARY(PREFIX, HEADER, LIBRARY, DEBIAN-PACKAGE), for those with no pkg-config file
AC_DEFUN([NEED_LIBRARY], [
	AC_CHECK_HEADER([$2], [], [AC_MSG_ERROR([$2 is missing; on Debian, install $4])])
	AC_SUBST([$1_LIBS], [$3])])

NEED_PROGRAM([PROTOC_C], [protoc-c], [protobuf-c-compiler])
NEED_PROGRAM([CLANG], [clang], [clang])

dnl Ubuntu's bpftool is a script that fails unless the running kernel's tools are installed, as in a container. Any
dnl kernel's bpftool will do, so the search goes on in the directories of those tools.
AC_ARG_VAR([BPFTOOL], [path of bpftool])
AC_MSG_CHECKING([for a bpftool that works])
bpftool_works() {
	bpftool_help=`"$[]1" gen help 2>&1` && echo "$bpftool_help" | grep 'gen object' >/dev/null
}
AS_IF([test -n "$BPFTOOL" && ! bpftool_works "$BPFTOOL"],
	[AC_MSG_ERROR([$BPFTOOL cannot run "gen object"; leave BPFTOOL unset to search for one that can])])
for directory in `echo "$PATH" | tr : ' '` /usr/sbin /sbin /usr/lib/linux-tools/*; do
	AS_IF([test -z "$BPFTOOL" && bpftool_works "$directory/bpftool"], [BPFTOOL=$directory/bpftool])
done
AS_IF([test -z "$BPFTOOL"],
	[AC_MSG_ERROR([no bpftool here can run "gen object"; on Debian, install bpftool, and on Ubuntu, linux-tools-generic])])
AC_MSG_RESULT([$BPFTOOL])

dnl The BPF programs need the kernel's headers for the host, which only its compiler knows where to find.
AC_MSG_CHECKING([for the directory of asm/ptrace.h])
ASM_HEADERS=`echo '#include <asm/ptrace.h>' | $CC $CPPFLAGS -E - | sed -n 's|.*"\(.*\)/asm/ptrace\.h".*|\1|p' | sed 1q`
AS_IF([test -z "$ASM_HEADERS"], [AC_MSG_ERROR([asm/ptrace.h is missing; on Debian, install linux-libc-dev])])
AC_MSG_RESULT([$ASM_HEADERS])
AC_SUBST([ASM_HEADERS])

PKG_CHECK_MODULES([PROTOBUF], [libprotobuf-c >= 1.3])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd >= 247])
PKG_CHECK_MODULES([BPF], [libbpf >= 1.1])
PKG_CHECK_MODULES([INIH], [inih])
PKG_CHECK_MODULES([ELF], [libelf libdw])
PKG_CHECK_MODULES([SECCOMP], [libseccomp])
PKG_CHECK_MODULES([ZSTD], [libzstd])
PKG_CHECK_MODULES([XXHASH], [libxxhash])
PKG_CHECK_MODULES([DEFLATE], [libdeflate])
PKG_CHECK_MODULES([LZMA], [liblzma])
PKG_CHECK_MODULES([NCURSES], [ncursesw])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.13])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
NEED_LIBRARY([ZYDIS], [Zydis/Zydis.h], [-lZydis], [libzydis-dev])
dnl ZYDIS_VERSION has a cast in it, so the preprocessor cannot compare it.
AC_MSG_CHECKING([whether Zydis is version 4])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([#include <Zydis/Zydis.h>], [_Static_assert(ZYDIS_VERSION >> 48 == 4, "");])],
	[AC_MSG_RESULT([yes])],
	[AC_MSG_RESULT([no])
	 AC_MSG_ERROR([hotasm needs version 4 of Zydis; install that, or run "make static-tarball" on Debian 12 and copy the result here])])
dnl Debian has libiberty's headers in a directory of their own, and Fedora has not.
AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [have_demangle=yes; break], [], [#define HAVE_DECL_BASENAME 1])
AS_IF([test -z "$have_demangle"], [AC_MSG_ERROR([demangle.h is missing; on Debian, install libiberty-dev])])
AC_SUBST([IBERTY_LIBS], [-liberty])
NEED_LIBRARY([PFM], [perfmon/pfmlib.h], [], [libpfm4-dev])
NEED_LIBRARY([DEBUGINFOD], [elfutils/debuginfod.h], [], [libdebuginfod-dev])
NEED_LIBRARY([CURL], [curl/curl.h], [], [libcurl4-openssl-dev])

AC_ARG_WITH([jmh], [AS_HELP_STRING([--without-jmh], [leave out the JMH plugin, which is built if Maven is present])])
AC_ARG_VAR([MVNFLAGS], [flags for Maven, such as --offline])
AS_IF([test "$with_jmh" != no], [AC_PATH_PROG([MVN], [mvn])])
AM_CONDITIONAL([HAVE_MAVEN], [test -n "$MVN"])

AC_PATH_PROG([SCDOC], [scdoc])
AM_CONDITIONAL([HAVE_SCDOC], [test -n "$SCDOC"])
AS_IF([test -z "$SCDOC"], [AC_MSG_WARN([scdoc is missing, so there will be no manual pages])])

AC_ARG_WITH([systemdsystemunitdir],
	[AS_HELP_STRING([--with-systemdsystemunitdir=DIR], [where the units go @<:@PREFIX/lib/systemd/system@:>@])],
	[], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers],
	[build with ASan and UBSan, which loosens the sandbox of the resolver; for tests only])])
AC_ARG_ENABLE([fuzzers], [AS_HELP_STRING([--enable-fuzzers], [the same, and add "make fuzz"; needs CC=clang])])
AS_IF([test "$enable_sanitizers" = yes || test "$enable_fuzzers" = yes],
	[CHECK_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"
	 AC_DEFINE([WITH_SANITIZERS], [1], [Built with ASan and UBSan])],
	[CHECK_CFLAGS=-D_FORTIFY_SOURCE=2])
AS_IF([test "$enable_fuzzers" = yes], [CHECK_CFLAGS="$CHECK_CFLAGS -fsanitize=fuzzer-no-link"])
AC_SUBST([CHECK_CFLAGS])
AM_CONDITIONAL([FUZZING], [test "$enable_fuzzers" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
