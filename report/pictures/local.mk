report_liboprep_a_SOURCES += \
	report/pictures/calltree.c report/pictures/calltree.h report/pictures/mapper.c \
	report/format/folded.c
