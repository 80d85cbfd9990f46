# One build for the whole tree, with a fragment for each folder.

AM_CPPFLAGS = -include config.h -I$(top_srcdir) -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	$(GLIB_CFLAGS) $(FUSE_CFLAGS) $(ROCKSDB_CFLAGS) $(B2_CFLAGS) $(ZSTD_CFLAGS) $(JANSSON_CFLAGS) \
	$(CURL_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(SANITIZE)
AM_LDFLAGS = -pthread -Wl,--as-needed $(SANITIZE)

AM_CPPFLAGS += $(GIT2_CFLAGS)

# What a program needs in order to open a store.
STORE_LIBS = libstore.a libindex.a libbase.a $(ROCKSDB_LIBS) $(B2_LIBS) $(ZSTD_LIBS) $(GLIB_LIBS) -lm
STORE_LIBS += $(GIT2_LIBS)

bin_PROGRAMS =
pkglibexec_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
noinst_LIBRARIES =
dist_man_MANS =
EXTRA_DIST = run

include lib/Makefile.am.inc
include index/Makefile.am.inc
include store/Makefile.am.inc
include remote/Makefile.am.inc
include fs/Makefile.am.inc
include utils/Makefile.am.inc
include man/Makefile.am.inc
include tests/Makefile.am.inc
include tests/fuzz/Makefile.am.inc
include tests/lint.am.inc
include tests/bench/Makefile.am.inc
