bin_PROGRAMS += report/oprep
report_oprep_SOURCES = report/main.c
report_oprep_LDADD = $(OPREP_LIBS)

libop_libop_a_SOURCES += libop/words.c libop/words.h
report_liboprep_a_SOURCES += \
	report/command/options.c report/command/options.h report/command/output.c \
	report/command/output.h report/command/parse.c report/command/settle.c \
	report/command/values.c report/command/values.h report/format/csv.c report/format/escape.c \
	report/format/format.h report/format/json.c report/format/records.c \
	report/format/records.h report/format/registry.c report/format/text.c report/format/text.h \
	report/format/text_diff.c report/format/text_layout.c report/format/text_summary.c \
	report/format/text_symbols.c report/format/xml.c report/format/xml.h \
	report/format/xml_rows.c report/group/changes.c report/group/classes.c \
	report/group/classes.h report/group/diff.c report/group/diff.h report/group/gate.c \
	report/group/gate.h report/group/noise.c report/group/noise.h report/group/order.c \
	report/group/order.h report/group/pairing.c report/group/pairing.h report/group/rows.c \
	report/group/rows.h report/load.c report/part_file.c \
	report/part_file.h report/report.c report/report.h report/request.c \
	report/request.h report/select/account.h report/select/context.c report/select/empty.c \
	report/select/functions.c report/select/labels.c report/select/match.c \
	report/select/match.h report/select/piece.h report/select/remarks.c \
	report/select/selector.c report/select/selector.h report/select/spec.c \
	report/select/spec.h report/select/spelling.c report/select/spelling.h \
	report/source/paths.c report/source/paths.h report/source/registry.c \
	report/source/scratch.c report/source/source.h report/source/store.c

dist_man_MANS += doc/man/oprep.1
dist_doc_DATA += doc/reports.md
check_PROGRAMS += tests/unit/report_test
FUZZERS += tests/fuzz/spec_fuzz

if OPROFILE_NAMES
OPREP_NAMES = opreport opannotate oparchive opgprof
OP_INSTALL_HOOKS += install-oprep-names
OP_UNINSTALL_HOOKS += uninstall-oprep-names

install-oprep-names:
	cd "$(DESTDIR)$(bindir)" && for name in $(OPREP_NAMES); do \
		rm -f $$name && $(LN_S) oprep $$name || exit; done

uninstall-oprep-names:
	for name in $(OPREP_NAMES); do rm -f "$(DESTDIR)$(bindir)/$$name"; done
endif

include report/cluster/local.mk
include report/history/local.mk
include report/pictures/local.mk
include report/push/local.mk
include report/source/local.mk
include report/symbols/local.mk
include report/waits/local.mk
