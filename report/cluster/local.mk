report_liboprep_a_SOURCES += report/cluster/imbalance.c report/cluster/imbalance.h \
	report/cluster/imbalance_formats.c
