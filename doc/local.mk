dist_man_MANS += doc/man/opctl.1 doc/man/opd.8 doc/man/oprep.1
dist_doc_DATA += README.md

# As in the source, so that the README's links hold.
pagesdir = $(docdir)/doc
dist_pages_DATA = \
	doc/annotation.md \
	doc/architecture.md \
	doc/clusters.md \
	doc/control.md \
	doc/events.md \
	doc/fleets.md \
	doc/history.md \
	doc/images.md \
	doc/imports.md \
	doc/install.md \
	doc/limits.md \
	doc/module.md \
	doc/names.md \
	doc/performance.md \
	doc/pictures.md \
	doc/profile.png \
	doc/recipes.md \
	doc/reports.md \
	doc/security.md \
	doc/sharing.md \
	doc/stacks.md \
	doc/store.md \
	doc/waits.md

slurmexampledir = $(pagesdir)/examples/slurm
dist_slurmexample_SCRIPTS = doc/examples/slurm/epilog doc/examples/slurm/prolog
