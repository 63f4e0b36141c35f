report_liboprep_a_SOURCES += \
	report/view/annotate/annotation.c report/view/annotate/annotation.h \
	report/view/annotate/assembly.c \
	report/view/annotate/source.c \
	report/view/archive/files.c report/view/archive/files.h \
	report/view/archive/gather.c \
	report/view/archive/write.c \
	report/view/imbalance/formats.c \
	report/view/imbalance/imbalance.c report/view/imbalance/imbalance.h \
	report/view/locks/formats.c \
	report/view/locks/locks.c report/view/locks/locks.h \
	report/view/push/push.c \
	report/view/store/directory.h \
	report/view/store/sessions.c \
	report/view/store/verify.c \
	report/view/timeline/chart.c \
	report/view/timeline/data.c \
	report/view/timeline/timeline.c report/view/timeline/timeline.h \
	report/view/top/top.c report/view/top/top.h \
	report/view/tree/branches.c report/view/tree/branches.h \
	report/view/tree/tree.c

if HAVE_NCURSES
report_liboprep_a_SOURCES += \
	report/view/top/keys.c \
	report/view/top/load.c \
	report/view/top/rows.c \
	report/view/top/screen.c \
	report/view/top/terminal.c
endif

if HAVE_PROTOBUF
if HAVE_CURL
report_liboprep_a_SOURCES += \
	report/view/push/courier.c report/view/push/courier.h \
	report/view/push/order.c report/view/push/order.h \
	report/view/push/parcels.c report/view/push/parcels.h \
	report/view/push/series.c report/view/push/series.h
endif
endif
