report_liboprep_a_SOURCES += report/cluster/imbalance.c report/cluster/imbalance.h \
	report/cluster/imbalance_formats.c
report_liboprep_a_SOURCES += report/cluster/coverage.c report/cluster/coverage.h

dist_doc_DATA += doc/clusters.md
