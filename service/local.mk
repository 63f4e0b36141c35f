systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = service/opkit.service
CLEANFILES += service/opkit.service
EXTRA_DIST += service/opkit.service.in

service/opkit.service: service/opkit.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		sed 's|@sbindir[@]|$(sbindir)|' $(srcdir)/service/opkit.service.in >$@
