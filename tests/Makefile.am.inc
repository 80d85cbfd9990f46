# Every test prints TAP and runs under tests/harness.
TESTS =
AM_MAKEFLAGS = --no-print-directory
TEST_EXTENSIONS = .test
AM_TESTS_ENVIRONMENT = export TEST_BUILD='$(abs_top_builddir)' TEST_SANITIZE='$(CC) $(SANITIZE)';
LOG_COMPILER = $(top_srcdir)/tests/harness
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
TEST_LOG_COMPILER = $(LOG_COMPILER)
TEST_LOG_DRIVER = $(LOG_DRIVER)
EXTRA_DIST += tests/harness tests/lib.sh tests/tally tests/tsan.supp $(filter %.test,$(TESTS))

# Automake's own rule, followed by what the failed tests said, and the total.
check-TESTS: all-am $(check_PROGRAMS)
	@rm -f $(TEST_SUITE_LOG) $(TEST_LOGS) $(TEST_LOGS:.log=.trs)
	@$(MAKE) $(AM_MAKEFLAGS) $(TEST_SUITE_LOG); status=$$?; \
	grep -lE '^:test-result: (FAIL|ERROR)' $(TEST_LOGS:.log=.trs) </dev/null | \
		sed 's/trs$$/log/' | xargs -r grep -HavE '^(ok |PASS:)'; \
	$(AWK) -f $(top_srcdir)/tests/tally $(TEST_LOGS:.log=.trs) </dev/null && exit $$status

TESTS += tests/harness.test


check_PROGRAMS += tests/sorter_test
TESTS += tests/sorter_test
tests_sorter_test_SOURCES = tests/sorter_test.c
tests_sorter_test_LDADD = libbase.a $(GLIB_LIBS)

check_PROGRAMS += tests/times_test
TESTS += tests/times_test
tests_times_test_SOURCES = tests/times_test.c tests/zones.h
tests_times_test_LDADD = libbase.a $(GLIB_LIBS)

check_PROGRAMS += tests/time_format_test
TESTS += tests/time_format_test
tests_time_format_test_SOURCES = tests/time_format_test.c tests/zones.h
tests_time_format_test_LDADD = libbase.a $(GLIB_LIBS)

check_PROGRAMS += tests/patterns_test
TESTS += tests/patterns_test
tests_patterns_test_SOURCES = tests/patterns_test.c
tests_patterns_test_LDADD = libbase.a $(GLIB_LIBS)

check_PROGRAMS += tests/duration_test
TESTS += tests/duration_test
tests_duration_test_SOURCES = tests/duration_test.c
tests_duration_test_LDADD = libbase.a $(GLIB_LIBS)

TESTS += tests/adopt.test
TESTS += tests/import.test
EXTRA_DIST += tests/git_compare.py tests/git_generate.py tests/trees.sh
check_PROGRAMS += tests/import_test
TESTS += tests/import_test
tests_import_test_SOURCES = tests/import_test.c
tests_import_test_LDADD = $(STORE_LIBS)
check_PROGRAMS += tests/channel_test
TESTS += tests/channel_test
tests_channel_test_SOURCES = tests/channel_test.c
tests_channel_test_LDADD = libbase.a $(GLIB_LIBS)
check_PROGRAMS += tests/draft_model_test
TESTS += tests/draft_model_test
tests_draft_model_test_SOURCES = tests/draft_model_test.c tests/content_fixture.c tests/content_fixture.h
tests_draft_model_test_LDADD = $(STORE_LIBS)
TESTS += tests/model.test

# `make soak-model SEEDS='7 8'` checks every instant of long histories, for minutes each.
SEEDS = 1 2 3 4 5
.PHONY: soak-model
soak-model: all
	for seed in $(SEEDS); do $(AM_TESTS_ENVIRONMENT) TEST_TIMEOUT=0 $(LOG_COMPILER) sh -ec \
		'pastfs mount $$TMPDIR/m; python3 "$$@" $$TMPDIR/m' sh $(top_srcdir)/tests/model \
		--seed $$seed --rounds 5 --steps 400 || exit; done

TESTS += tests/cases.test
TESTS += tests/posix.test
TESTS += tests/saves.test
TESTS += tests/views.test
INDEX_LIBS = libindex.a libbase.a $(ROCKSDB_LIBS) $(GLIB_LIBS)
check_PROGRAMS += tests/index_test
TESTS += tests/index_test
tests_index_test_SOURCES = tests/index_test.c tests/index_model.c tests/index_model.h
tests_index_test_LDADD = $(INDEX_LIBS)
check_PROGRAMS += tests/index_cases_test
TESTS += tests/index_cases_test
tests_index_cases_test_SOURCES = tests/index_cases_test.c tests/index_model.c tests/index_model.h
tests_index_cases_test_LDADD = $(INDEX_LIBS)
TESTS += tests/commands.test
TESTS += tests/query_command.test
check_PROGRAMS += tests/draft_test
TESTS += tests/draft_test
tests_draft_test_SOURCES = tests/draft_test.c tests/content_fixture.c tests/content_fixture.h
tests_draft_test_LDADD = $(STORE_LIBS)
check_PROGRAMS += tests/deltas_test
TESTS += tests/deltas_test
tests_deltas_test_SOURCES = tests/deltas_test.c tests/content_fixture.c tests/content_fixture.h
tests_deltas_test_LDADD = $(STORE_LIBS)
check_PROGRAMS += tests/content_check_test
TESTS += tests/content_check_test
tests_content_check_test_SOURCES = tests/content_check_test.c tests/content_fixture.c tests/content_fixture.h
tests_content_check_test_LDADD = $(STORE_LIBS)
check_PROGRAMS += tests/collector_test
TESTS += tests/collector_test
tests_collector_test_SOURCES = tests/collector_test.c tests/content_fixture.c tests/content_fixture.h
tests_collector_test_LDADD = $(STORE_LIBS)
TESTS += tests/tag.test
TESTS += tests/full_disk.test
include tests/crash/Makefile.am.inc
TESTS += tests/diff.test
TESTS += tests/log.test
TESTS += tests/timeline.test
TESTS += tests/watch.test
EXTRA_DIST += tests/git_reading.py
TESTS += tests/recipes_reading.test
TESTS += tests/prune.test
TESTS += tests/purge.test
TESTS += tests/export.test
TESTS += tests/restore.test
TESTS += tests/undo.test
EXTRA_DIST += tests/restoring.sh
TESTS += tests/access.test
TESTS += tests/limits.test

# `make soak-limits MANY=50000` is a shorter run.
EXTRA_DIST += tests/limits.soak
.PHONY: soak-limits
soak-limits: all
	@$(AM_TESTS_ENVIRONMENT) TEST_TIMEOUT=0 $(LOG_COMPILER) $(top_srcdir)/tests/limits.soak
TESTS += tests/recipes_restoring.test
TESTS += tests/recipes_space.test

TESTS += tests/remote.test
TESTS += tests/remote_faults.test
TESTS += tests/seaweed.test
EXTRA_DIST += tests/faulty_s3.py tests/remotes.sh tests/seaweed.sh

# The tests against SeaweedFS in full: a hundred kills, and the loss of a volume server.
.PHONY: soak-remote
soak-remote: all
	$(AM_TESTS_ENVIRONMENT) TEST_TIMEOUT=1800 REMOTE_SOAK=1 $(top_srcdir)/tests/seaweed.test
check_PROGRAMS += tests/rewrites_test
TESTS += tests/rewrites_test
tests_rewrites_test_SOURCES = tests/rewrites_test.c
tests_rewrites_test_LDADD = $(STORE_LIBS)
TESTS += tests/system.test
TESTS += tests/completion.test
