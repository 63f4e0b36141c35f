include daemon/backend/oprofilefs/local.mk
include daemon/backend/perf/local.mk
include daemon/backend/perfdata/local.mk
include daemon/images/local.mk
include daemon/unwind/local.mk
