bin_PROGRAMS += report/oprep
report_oprep_SOURCES = report/main.c
report_oprep_LDADD = $(OPREP_LIBS)

libop_libop_a_SOURCES += libop/push/progress.c libop/push/progress.h \
	libop/push/target.c libop/push/target.h libop/waits.h libop/words.c libop/words.h
report_liboprep_a_SOURCES += \
	report/load.c \
	report/report.c report/report.h \
	report/request.c report/request.h

dist_man_MANS += doc/man/oprep.1
dist_doc_DATA += doc/fleets.md doc/reports.md doc/clusters.md doc/imports.md doc/pictures.md doc/profile.png
EXTRA_DIST += build-aux/lint-web build-aux/web/.npmrc build-aux/web/eslint.config.js \
	build-aux/web/package-lock.json build-aux/web/package.json build-aux/web/stylelint.json \
	build-aux/web/tsconfig.json
check_PROGRAMS += tests/unit/report_test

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

include report/command/local.mk
include report/source/local.mk
include report/select/local.mk
include report/symbols/local.mk
include report/group/local.mk
include report/format/local.mk
include report/view/local.mk
