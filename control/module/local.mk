control_libopctl_a_SOURCES += \
	control/module/backends.c \
	control/module/loader.c control/module/loader.h \
	control/module/module.c control/module/module.h \
	control/module/users.c control/module/users.h
