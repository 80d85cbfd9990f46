# `make bench BENCH_FLAGS=--help` says what can be chosen.
bench_tools = tests/bench/index_bench tests/bench/populate tests/bench/workload
check_PROGRAMS += $(bench_tools)
EXTRA_DIST += $(wildcard $(top_srcdir)/tests/bench/*.py)

tests_bench_index_bench_SOURCES = tests/bench/index_bench.c tests/index_model.c tests/index_model.h
tests_bench_index_bench_LDADD = $(INDEX_LIBS) -lsqlite3
tests_bench_populate_SOURCES = tests/bench/populate.c
tests_bench_populate_LDADD = $(STORE_LIBS)
tests_bench_workload_SOURCES = tests/bench/workload.c
tests_bench_workload_LDADD = libbase.a $(GLIB_LIBS)

.PHONY: bench
bench: all $(bench_tools)
	@$(top_srcdir)/run bench-packages
	@PATH='$(abs_top_builddir):$(abs_top_builddir)/tests/bench':$$PATH LC_ALL=C \
		PYTHONPATH='$(abs_top_srcdir)/tests' python3 -B -m bench $(BENCH_FLAGS)
