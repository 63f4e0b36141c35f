report_liboprep_a_SOURCES += \
	report/history/directory.h \
	report/history/prometheus.c \
	report/history/series.c report/history/series.h \
	report/history/sessions.c \
	report/history/timeline.c report/history/timeline.h \
	report/history/timeline_chart.c \
	report/history/timeline_data.c \
	report/history/verify.c
