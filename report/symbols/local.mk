report_liboprep_a_SOURCES += \
	report/symbols/answer.c report/symbols/take_answers.c \
	report/symbols/questions.c report/symbols/resolved.h \
	report/symbols/binary.c report/symbols/binary.h \
	report/symbols/code.c report/symbols/locate.c report/symbols/debug_file.c report/symbols/code.h \
	report/symbols/demangle.c report/symbols/simplify.c report/symbols/demangle.h \
	report/symbols/eh_frame.c report/symbols/eh_frame.h \
	report/symbols/extents.c report/symbols/extents.h \
	report/symbols/fetch.c report/symbols/fetch.h \
	report/symbols/gopclntab.c report/symbols/gopclntab.h \
	report/symbols/job_channel.c report/symbols/job_channel.h \
	report/symbols/jobs.c report/symbols/jobs.h \
	report/symbols/lines.c report/symbols/lines.h \
	report/symbols/names.c report/symbols/explain.c report/symbols/keep_names.c report/symbols/names.h \
	report/symbols/packages.c report/symbols/packages.h \
	report/symbols/progress.c report/symbols/progress.h \
	report/symbols/search.c report/symbols/search.h \
	report/symbols/sort.c report/symbols/sort.h \
	report/symbols/withhold.c report/symbols/withhold.h \
	report/symbols/symtab.c report/symbols/elf_symbols.c report/symbols/mini_debug.c report/symbols/symtab.h

if HAVE_DW
report_liboprep_a_SOURCES += \
	report/symbols/dwarf_lines.c report/symbols/split_dwarf.c report/symbols/split_dwarf.h
endif

report_liboprep_a_SOURCES += \
	report/symbols/listing/decode.c report/symbols/listing/decode.h \
	report/symbols/listing/disassembly.c report/symbols/listing/disassembly.h \
	report/symbols/listing/sources.c report/symbols/listing/sources.h

check_PROGRAMS += tests/unit/jobs_test tests/unit/sandbox_test tests/unit/symbols_test
FUZZERS += tests/fuzz/symbols_fuzz
EXTRA_DIST += tests/fuzz/symbols

dist_doc_DATA += doc/annotation.md doc/names.md
