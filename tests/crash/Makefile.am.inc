# The library goes into a sanitized daemon too, but is not itself sanitized.
check_PROGRAMS += tests/crash/faults.so
tests_crash_faults_so_SOURCES = tests/crash/faults.c
tests_crash_faults_so_CFLAGS = -std=gnu11 -pthread -fPIC $(WARNINGS)
tests_crash_faults_so_LDFLAGS = -pthread -shared
tests_crash_faults_so_LDADD =

TESTS += tests/crash.test
TESTS += tests/crash_programs.test
TESTS += tests/io_errors.test

# `make soak` runs each crash test at length; `make soak-power ROUNDS=50 SEED=7` runs one.
ROUNDS = 1000
SEED = 1
crash_soaks = soak-kill soak-power soak-errors
.PHONY: soak $(crash_soaks)
soak: $(crash_soaks)
$(crash_soaks): all tests/crash/faults.so
	@$(AM_TESTS_ENVIRONMENT) TEST_TIMEOUT=0 $(LOG_COMPILER) sh -c 'cd $$TMPDIR && exec "$$@"' sh \
		python3 $(abs_top_srcdir)/tests/crash $(@:soak-%=%) --rounds $(ROUNDS) --seed $(SEED)
