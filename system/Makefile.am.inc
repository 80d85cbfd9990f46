# What joins pastfs to the system around it: systemd units, completions and the Debian package.
systemunitdir = $(prefix)/lib/systemd/system
userunitdir = $(prefix)/lib/systemd/user
bashdir = $(datadir)/bash-completion/completions
zshdir = $(datadir)/zsh/site-functions
fishdir = $(datadir)/fish/vendor_completions.d

systemunit_DATA = system/system/pastfs@.service
userunit_DATA = system/user/pastfs@.service
bash_DATA = system/bash/pastfs
zsh_DATA = system/zsh/_pastfs
fish_DATA = system/fish/pastfs.fish
CLEANFILES = $(systemunit_DATA) $(userunit_DATA) $(bash_DATA) $(zsh_DATA) $(fish_DATA)

wanted_by_system = multi-user.target
wanted_by_user = default.target
$(systemunit_DATA) $(userunit_DATA): system/pastfs@.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		sed 's|[@]bindir@|$(bindir)|; s|[@]target@|$(wanted_by_$(notdir $(@D)))|' $< >$@

$(bash_DATA): system/completion.bash
$(zsh_DATA): system/completion.zsh
$(fish_DATA): system/completion.fish
$(bash_DATA) $(zsh_DATA) $(fish_DATA):
	$(AM_V_GEN)install -D -m 644 $< $@

# `make deb` builds the package from the tarball, and leaves it in deb/.
.PHONY: deb clean-deb
deb: dist-gzip clean-deb
	test "$$(dpkg-parsechangelog -l $(top_srcdir)/debian/changelog -S Version)" = $(VERSION)
	mkdir deb && tar -C deb -xf $(distdir).tar.gz
	cd deb/$(distdir) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --build=binary --no-sign
	rm -rf deb/$(distdir)

clean-local: clean-deb
clean-deb:
	rm -rf deb
