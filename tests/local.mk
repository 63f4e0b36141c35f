# A unit test or fuzz target is one source file, linked with everything.
AM_DEFAULT_SOURCE_EXT = .c
LDADD = daemon/libopd.a control/libopctl.a $(OPREP_LIBS) $(KMOD_LIBS) $(CMOCKA_LIBS)

# Built only by `make fuzzers`, in a tree configured with clang and -fsanitize=fuzzer-no-link.
EXTRA_PROGRAMS = $(FUZZERS)
CLEANFILES += $(FUZZERS)

fuzzers: $(BUILT_SOURCES) $(noinst_LIBRARIES)
	$(MAKE) $(AM_MAKEFLAGS) $(FUZZERS) LIBS=-fsanitize=fuzzer

# TIERS=all adds the slow and guest tests.
check-local: all $(check_PROGRAMS)
	@OPKIT_BUILD=$(abs_builddir) $(srcdir)/tests/run $(TIERS)

bench: all
	@OPKIT_BUILD=$(abs_builddir) $(srcdir)/tests/bench/run $(BENCHES)

.PHONY: bench fuzzers

include tests/guest/local.mk
