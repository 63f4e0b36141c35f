libop_libop_a_SOURCES += libop/sandbox.c libop/sandbox.h
