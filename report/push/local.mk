libop_libop_a_SOURCES += libop/push/progress.c libop/push/progress.h \
	libop/push/target.c libop/push/target.h
report_liboprep_a_SOURCES += report/push/push.c
if HAVE_PROTOBUF
if HAVE_CURL
report_liboprep_a_SOURCES += report/push/courier.c report/push/courier.h \
	report/push/order.c report/push/order.h \
	report/push/parcels.c report/push/parcels.h report/push/series.c report/push/series.h
endif
endif
dist_doc_DATA += doc/fleets.md
