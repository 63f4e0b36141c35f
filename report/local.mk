report_liboprep_a_SOURCES += \
	report/request.h report/report.h report/format/format.h report/source/source.h

include report/history/local.mk
include report/pictures/local.mk
include report/source/local.mk
include report/symbols/local.mk
include report/waits/local.mk
