libop_libop_a_SOURCES += libop/waits.h
report_liboprep_a_SOURCES += report/waits/lock_formats.c report/waits/locks.c report/waits/locks.h \
	report/waits/notes.c report/waits/waits.h
