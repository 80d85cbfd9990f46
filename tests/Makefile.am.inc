# Every test prints TAP and runs under tests/harness.
TESTS =
AM_MAKEFLAGS = --no-print-directory
TEST_EXTENSIONS = .test
AM_TESTS_ENVIRONMENT = export TEST_BUILD='$(abs_top_builddir)' TEST_SANITIZE='$(CC) $(SANITIZE)';
LOG_COMPILER = $(top_srcdir)/tests/harness
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
TEST_LOG_COMPILER = $(LOG_COMPILER)
TEST_LOG_DRIVER = $(LOG_DRIVER)
EXTRA_DIST += tests/harness tests/isolate tests/tally tests/tsan.supp tests/limits.soak

# Automake's own rule, followed by what the failed tests said, and the total.
check-TESTS: all-am $(check_PROGRAMS)
	@rm -f $(TEST_SUITE_LOG) $(TEST_LOGS) $(TEST_LOGS:.log=.trs)
	@$(MAKE) $(AM_MAKEFLAGS) $(TEST_SUITE_LOG); status=$$?; \
	grep -lE '^:test-result: (FAIL|ERROR)' $(TEST_LOGS:.log=.trs) </dev/null | \
		sed 's/trs$$/log/' | xargs -r grep -HavE '^(ok |PASS:)'; \
	$(AWK) -f $(top_srcdir)/tests/tally $(TEST_LOGS:.log=.trs) </dev/null && exit $$status

# `make installcheck` runs the README's session on the installed programs.
installcheck-local:
	TEST_BUILD='$(bindir)' $(top_srcdir)/tests/readme.test

# `make soak-model SEEDS='7 8'` checks every instant of long histories, for minutes each.
SEEDS = 1 2 3 4 5
.PHONY: soak-model
soak-model: all
	for seed in $(SEEDS); do $(AM_TESTS_ENVIRONMENT) TEST_TIMEOUT=0 $(LOG_COMPILER) sh -ec \
		'pastfs mount $$TMPDIR/m; python3 "$$@" $$TMPDIR/m' sh $(top_srcdir)/tests/model \
		--seed $$seed --rounds 5 --steps 400 || exit; done

# `make soak-limits MANY=50000` is a shorter run.
.PHONY: soak-limits
soak-limits: all
	@$(AM_TESTS_ENVIRONMENT) TEST_TIMEOUT=0 $(LOG_COMPILER) $(top_srcdir)/tests/limits.soak

# The tests of remotes in full: a hundred kills, the loss of each volume server, a silent server.
.PHONY: soak-remote
soak-remote: all
	$(AM_TESTS_ENVIRONMENT) TEST_TIMEOUT=0 REMOTE_SOAK=1 $(top_srcdir)/tests/seaweed.test
	$(AM_TESTS_ENVIRONMENT) REMOTE_SOAK=1 $(top_srcdir)/tests/remote_faults.test hangs

# `make coverage` runs the tests on a build of its own, and lists the lines that they did not reach.
# Some run programs as other users, who cannot write their counts.
.PHONY: coverage clean-coverage
coverage:
	$(MKDIR_P) coverage && cd coverage && find . -name '*.gcda' -delete && { test -e Makefile || \
		$(abs_top_srcdir)/configure -q CC='$(CC)' CFLAGS='-O0 --coverage -fprofile-update=atomic'; }
	rm -f coverage/*conftest.gcno
	GCOV_ERROR_FILE=/dev/null $(MAKE) $(AM_MAKEFLAGS) -C coverage check
	gcovr --root $(abs_top_srcdir) --exclude '.*/tests/' coverage

clean-local: clean-coverage
clean-coverage:
	rm -rf coverage

# --- Tests in C. Each is built from its NAME.c, unless more is said below.
unit_tests =
unit_tests += tests/address_test
unit_tests += tests/channel_test
unit_tests += tests/check_test
unit_tests += tests/collector_test
unit_tests += tests/content_check_test
unit_tests += tests/db_test
unit_tests += tests/deltas_test
unit_tests += tests/draft_model_test
unit_tests += tests/draft_test
unit_tests += tests/duration_test
unit_tests += tests/import_test
unit_tests += tests/index_cases_test
unit_tests += tests/index_test
unit_tests += tests/patterns_test
unit_tests += tests/remote_pages_test
unit_tests += tests/sorter_test
unit_tests += tests/time_format_test
unit_tests += tests/times_test
check_PROGRAMS += $(unit_tests)
TESTS += $(unit_tests)
LDADD = $(STORE_LIBS)

content_fixture = tests/content_fixture.c tests/content_fixture.h
tests_collector_test_SOURCES = tests/collector_test.c $(content_fixture)
tests_content_check_test_SOURCES = tests/content_check_test.c $(content_fixture)
tests_deltas_test_SOURCES = tests/deltas_test.c $(content_fixture)
tests_draft_model_test_SOURCES = tests/draft_model_test.c $(content_fixture)
tests_draft_test_SOURCES = tests/draft_test.c $(content_fixture)

tests_remote_pages_test_LDADD = libremote.a $(LDADD) $(CURL_LIBS)

index_model = tests/index_model.c tests/index_model.h
tests_index_cases_test_SOURCES = tests/index_cases_test.c $(index_model)
tests_index_test_SOURCES = tests/index_test.c $(index_model)

# --- The file system
TESTS += tests/access.test
TESTS += tests/cases.test
TESTS += tests/limits.test
TESTS += tests/model.test
TESTS += tests/posix.test
TESTS += tests/saves.test
TESTS += tests/views.test

# --- Crashes and faults
include tests/crash/Makefile.am.inc
TESTS += tests/check.test
TESTS += tests/damage.test
TESTS += tests/format.test
EXTRA_DIST += tests/format
TESTS += tests/full_disk.test

# --- Remotes
TESTS += tests/remote.test
TESTS += tests/remote_content.test
TESTS += tests/remote_faults.test
TESTS += tests/replica.test
TESTS += tests/seaweed.test

# --- Commands
TESTS += tests/adopt.test
TESTS += tests/commands.test
TESTS += tests/diff.test
TESTS += tests/export.test
TESTS += tests/import.test
TESTS += tests/log.test
TESTS += tests/prune.test
TESTS += tests/purge.test
TESTS += tests/query_command.test
TESTS += tests/restore.test
TESTS += tests/tag.test
TESTS += tests/timeline.test
TESTS += tests/undo.test
TESTS += tests/watch.test

# --- The manual, and what surrounds the programs
TESTS += tests/readme.test
TESTS += tests/recipes_reading.test
TESTS += tests/recipes_restoring.test
TESTS += tests/recipes_space.test
TESTS += tests/harness.test
TESTS += tests/system.test
TESTS += tests/completion.test
