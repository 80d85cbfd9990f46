# `make fuzz` builds each target with clang, libFuzzer, ASan and UBSan, and runs it for FUZZ_SECONDS;
# `make fuzz-NAME` runs one. A target is tests/fuzz/NAME.c, with its words in NAME.dict if it has any.
# What it has learnt stays in fuzzing/NAME.corpus, and an input that fails lands beside that.
FUZZ_TARGETS =
FUZZ_TARGETS += download
FUZZ_TARGETS += journal
FUZZ_TARGETS += records
FUZZ_TARGETS += repair
FUZZ_TARGETS += request
FUZZ_TARGETS += times

# What targets may call. Each links only the files that it needs.
fuzzed_files = $(libbase_a_SOURCES) $(libindex_a_SOURCES) $(libstore_a_SOURCES) \
	$(libremote_a_SOURCES) $(libfs_a_SOURCES) tests/fuzz/sample.c
FUZZ_LIBS = $(filter-out %.a,$(STORE_LIBS)) $(FUSE_LIBS) $(CURL_LIBS)

FUZZ_SECONDS ?= 60
FUZZ_CC = clang
FUZZ_CFLAGS = -std=gnu11 -pthread -g -O1 -fsanitize=fuzzer,address,undefined \
	-fno-sanitize-recover=all -fno-omit-frame-pointer

fuzz_objects = $(patsubst %.c,fuzzing/%.o,$(filter %.c,$(fuzzed_files)))

.PHONY: fuzz $(FUZZ_TARGETS:%=fuzz-%) clean-fuzz
fuzz: $(FUZZ_TARGETS:%=fuzz-%)

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: fuzzing/%.fuzzer
	@$(MKDIR_P) fuzzing/$*.corpus
	G_SLICE=always-malloc $< -max_total_time=$(FUZZ_SECONDS) -timeout=10 \
		-artifact_prefix=fuzzing/$*- \
		$(addprefix -dict=,$(wildcard $(top_srcdir)/tests/fuzz/$*.dict)) fuzzing/$*.corpus

$(FUZZ_TARGETS:%=fuzzing/%.fuzzer): fuzzing/%.fuzzer: fuzzing/tests/fuzz/%.o fuzzing/libfuzzed.a
	$(AM_V_CCLD)$(FUZZ_CC) $(FUZZ_CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(FUZZ_LIBS)

fuzzing/libfuzzed.a: $(fuzz_objects)
	$(AM_V_AR)rm -f $@ && $(AR) qcs $@ $^

fuzzing/%.o: $(top_srcdir)/%.c config.h
	@$(MKDIR_P) $(@D)
	$(AM_V_CC)$(FUZZ_CC) $(DEFS) -I. $(AM_CPPFLAGS) $(CPPFLAGS) $(FUZZ_CFLAGS) -MMD -MP -c -o $@ $<

-include $(wildcard fuzzing/*/*.d fuzzing/tests/fuzz/*.d)

clean-local: clean-fuzz
clean-fuzz:
	rm -rf fuzzing
