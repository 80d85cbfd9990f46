# `make lint` checks all the code; `make lint FILES='lib/db.c run'` checks just those.
FILES = $(shell git -C $(top_srcdir) ls-files --cached --others --exclude-standard 2>/dev/null)
EXTRA_DIST += tests/layers

lint_c = $(filter %.c %.h,$(FILES))
lint_python = $(filter %.py,$(FILES))
lint_shell = $(shell cd $(top_srcdir) && \
	$(AWK) 'FNR == 1 && /^\043.*[/ =](ba)?sh( |$$)/ { print FILENAME } { nextfile }' $(FILES) </dev/null)

.PHONY: lint lint-format lint-layers lint-python lint-shell
lint: lint-format lint-layers lint-python lint-shell $(addsuffix .tidy,$(filter %.c,$(FILES)))

lint-format:
	$(if $(lint_c),cd $(top_srcdir) && clang-format --dry-run --Werror $(lint_c))

lint-layers:
	$(if $(lint_c),cd $(top_srcdir) && $(AWK) -f tests/layers $(lint_c))

lint-python:
	$(if $(lint_python),cd $(top_srcdir) && flake8 --max-line-length 100 $(lint_python))

lint-shell:
	$(if $(lint_shell),cd $(top_srcdir) && shellcheck $(lint_shell))

%.c.tidy: config.h
	$(AM_V_GEN)clang-tidy --quiet $(top_srcdir)/$*.c -- -std=gnu11 -fno-caret-diagnostics \
		$(DEFS) -I. $(patsubst -I/usr/%,-isystem /usr/%,$(AM_CPPFLAGS)) $(CPPFLAGS)
