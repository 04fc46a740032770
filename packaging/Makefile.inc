# What is installed beside the programs, "make deb" and "make static-tarball".

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = packaging/completion/hotasmctl
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = packaging/completion/_hotasmctl

dist_doc_DATA = README.md packaging/hotasmd.conf packaging/hotasm-push.env
manualdir = $(docdir)/docs
dist_manual_DATA = docs/aarch64.md docs/administration.md docs/architecture.md docs/comparing.md docs/fleet.md docs/formats.md \
	docs/java.md docs/jmh.md docs/page.md docs/page.png docs/performance.md docs/recording.md docs/reports.md \
	docs/runtimes.md docs/testing.md docs/security.md docs/usage.md

dist_systemdsystemunit_DATA = packaging/systemd/hotasmd.socket
services = hotasmd.service hotasm-push.service
systemdsystemunit_DATA = $(services)

# Anew each time, since "make install" can be given another prefix.
$(services): %: packaging/systemd/%.in FORCE
	@sed 's|@sbindir[@]|$(sbindir)|; s|@bindir[@]|$(bindir)|' $< > $@
FORCE:

pages = hotasmctl.1 hotasmd.8 hotasmd.conf.5
if HAVE_SCDOC
man_MANS = $(pages)
endif

$(pages): %: packaging/man/%.scd
	$(AM_V_GEN)$(SCDOC) < $< > $@.tmp && mv $@.tmp $@

CLEANFILES += $(services) $(pages)
EXTRA_DIST += $(pages:%=packaging/man/%.scd) packaging/debian packaging/hotasm.spec $(services:%=packaging/systemd/%.in) \
	packaging/static-tarball

if AARCH64
debian_architecture = arm64
else
debian_architecture = amd64
endif

deb: dist
	rm -rf deb && mkdir deb && tar -C deb -xf $(distdir).tar.gz
	cd deb/$(distdir) && cp -r packaging/debian . && env -u MAKEFLAGS -u MAKELEVEL \
		dpkg-buildpackage --no-sign --build=binary --host-arch=$(debian_architecture)
	rm -rf deb/$(distdir)

static-tarball: dist
	rm -rf static && mkdir static && tar -C static -xf $(distdir).tar.gz
	cd static/$(distdir) && env -u MAKEFLAGS -u MAKELEVEL packaging/static-tarball ../$(distdir)-x86_64.tar.gz \
		$(if $(MVN),,--without-jmh)
	rm -rf static/$(distdir)
