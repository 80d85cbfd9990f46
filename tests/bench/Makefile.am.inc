# `make bench BENCH_FLAGS=--help` says what can be chosen.
bench_tools = tests/bench/index_bench tests/bench/populate tests/bench/workload
check_PROGRAMS += $(bench_tools)

tests_bench_index_bench_SOURCES = tests/bench/index_bench.c $(index_model)
tests_bench_index_bench_LDADD = $(LDADD) -lsqlite3
tests_bench_workload_LDADD = libbase.a $(GLIB_LIBS)

.PHONY: bench
bench: all $(bench_tools)
	@$(top_srcdir)/run bench-packages
	@PATH='$(abs_top_builddir):$(abs_top_builddir)/tests/bench':$$PATH LC_ALL=C \
		PYTHONPATH='$(abs_top_srcdir)/tests' python3 -B -m bench $(BENCH_FLAGS)

# Shows only that every part runs, and that the contenders give the same answers.
.PHONY: bench-tiny
bench-tiny:
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && \
	python3 $(top_srcdir)/tests/git_generate.py "$$work/generated" 20 1 && \
	$(MAKE) bench BENCH_FLAGS="--shrink 500 --runs 1 --git $$work/generated --plots $$work"
