# One build for the whole tree, with a fragment for each folder.

AM_CPPFLAGS = -include config.h -I$(top_srcdir) -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	$(GLIB_CFLAGS) $(FUSE_CFLAGS) $(ROCKSDB_CFLAGS) $(B2_CFLAGS) $(ZSTD_CFLAGS) $(JANSSON_CFLAGS) \
	$(CURL_CFLAGS) $(GIT2_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(SANITIZE)
AM_LDFLAGS = -pthread -Wl,--as-needed $(SANITIZE)

# What a program needs in order to open a store.
STORE_LIBS = libstore.a libindex.a libbase.a $(ROCKSDB_LIBS) $(B2_LIBS) $(ZSTD_LIBS) $(GIT2_LIBS) \
	$(GLIB_LIBS) -lm

bin_PROGRAMS =
pkglibexec_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES =
dist_man_MANS =

# What the tarball holds beside the sources of programs.
found = $(patsubst $(top_srcdir)/%,%,$(wildcard $(addprefix $(top_srcdir)/,$(1))))
EXTRA_DIST = run LICENSE CHANGELOG.md README.md .ci/run .clang-format .clang-tidy .shellcheckrc
EXTRA_DIST += debian docs $(call found,system/completion.* system/*.in)
EXTRA_DIST += $(call found,$(foreach kind,c h dict py sh test,tests/*.$(kind) tests/*/*.$(kind)))

# A tarball that lacks a file of the repository is refused.
dist-hook:
	@git -C $(top_srcdir) ls-files 2>/dev/null | grep -v '^\.git' | while read -r file; do \
		test -e "$(distdir)/$$file" || { echo "add $$file to EXTRA_DIST" >&2; exit 1; }; done

nobase_doc_DATA = README.md $(call found,docs/*.md docs/*.svg)

include lib/Makefile.am.inc
include index/Makefile.am.inc
include store/Makefile.am.inc
include remote/Makefile.am.inc
include fs/Makefile.am.inc
include utils/Makefile.am.inc
include man/Makefile.am.inc
include system/Makefile.am.inc
include tests/Makefile.am.inc
include tests/fuzz/Makefile.am.inc
include tests/lint.am.inc
include tests/bench/Makefile.am.inc
