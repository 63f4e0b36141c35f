dist_man_MANS += doc/man/opctl.1 doc/man/opd.8
dist_doc_DATA += \
	README.md \
	doc/architecture.md \
	doc/control.md \
	doc/events.md \
	doc/history.md \
	doc/limits.md \
	doc/module.md \
	doc/performance.md \
	doc/recipes.md \
	doc/security.md \
	doc/sharing.md \
	doc/store.md

slurmexampledir = $(docdir)/examples/slurm
dist_slurmexample_SCRIPTS = doc/examples/slurm/epilog doc/examples/slurm/prolog
