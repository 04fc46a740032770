Name:           hotasm
Version:        0.1.0
Release:        1%{?dist}
Summary:        Profiler that shows the hot instructions of native and JIT code
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

# Maven fetches its plugins, so a build with no network takes "--without jmh".
%bcond_without jmh

BuildRequires:  binutils-devel bpftool clang gcc libpfm-devel make protobuf-c-compiler scdoc systemd-rpm-macros
BuildRequires:  zydis-devel >= 4
BuildRequires:  pkgconfig(cmocka) pkgconfig(inih) pkgconfig(jansson) pkgconfig(libbpf) >= 1.1 pkgconfig(libdeflate)
BuildRequires:  pkgconfig(libdw) pkgconfig(libelf) pkgconfig(liblzma) pkgconfig(libprotobuf-c) pkgconfig(libseccomp)
BuildRequires:  pkgconfig(libdebuginfod) pkgconfig(libsystemd) pkgconfig(libxxhash) pkgconfig(libzstd) pkgconfig(ncursesw)
BuildRequires:  pkgconfig(libcurl)
%if %{with jmh}
BuildRequires:  maven
%endif
Requires:       libpfm
Recommends:     libcurl
%ifarch aarch64
Recommends:     llvm-libs
%else
Suggests:       llvm-libs
%endif
Suggests:       elfutils-debuginfod-client
%{?systemd_ordering}

%description
hotasm shows which instructions of a running program are hot, and which source
lines they came from: in native code, in any HotSpot JVM, in Node, and in JIT
code with a perf map or a jitdump. It also shows the lines of Python programs.
A root daemon does the sampling, so its users need no sudo.
Each can profile only their own processes.

%prep
%autosetup

%build
%configure --with-systemdsystemunitdir=%{_unitdir} %{!?with_jmh:--without-jmh}
%make_build

%check
%make_build check

%install
%make_install
install -D -m 644 packaging/hotasmd.conf %{buildroot}%{_sysconfdir}/hotasmd.conf

%post
%systemd_post hotasmd.socket hotasmd.service hotasm-push.service

%preun
%systemd_preun hotasm-push.service hotasmd.socket hotasmd.service

%postun
%systemd_postun_with_restart hotasmd.service hotasm-push.service

%files
%license LICENSE
%doc %{_datadir}/doc/hotasm/
%config(noreplace) %{_sysconfdir}/hotasmd.conf
%ghost %attr(0700,root,root) %dir %{_localstatedir}/lib/hotasm
%{_bindir}/hotasmctl
%{_sbindir}/hotasmd
%{_libexecdir}/hotasm/
%{_unitdir}/hotasm-push.service
%{_unitdir}/hotasmd.service
%{_unitdir}/hotasmd.socket
%{_mandir}/man?/hotasm*
%{_datadir}/bash-completion/completions/hotasmctl
%{_datadir}/zsh/site-functions/_hotasmctl
%if %{with jmh}
%{_datadir}/java/hotasm-jmh.*
%{_datadir}/maven-repo/
%endif
