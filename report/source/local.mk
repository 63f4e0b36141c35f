report_liboprep_a_SOURCES += \
	report/source/archive/archive.h \
	report/source/archive/files.c report/source/archive/files.h \
	report/source/archive/gather.c \
	report/source/archive/read.c \
	report/source/archive/tar.c \
	report/source/archive/write.c \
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
