report_liboprep_a_SOURCES += \
	report/source/archive/archive.h \
	report/source/archive/read.c \
	report/source/archive/tar.c \
	report/source/oprofile/models.c \
	report/source/oprofile/name.c \
	report/source/oprofile/oprofile.h \
	report/source/oprofile/sample_file.c \
	report/source/oprofile/session.c \
	report/source/perfdata.c \
	report/source/registry.c \
	report/source/scratch.c \
	report/source/source.h \
	report/source/store.c \
	report/source/stream.c
