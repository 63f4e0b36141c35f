EXTRA_DIST += packaging/completion.bash

# bash-completion loads the file that has the command's name.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = packaging/opctl packaging/oprep
CLEANFILES += $(completion_DATA)

$(completion_DATA): packaging/completion.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $(srcdir)/packaging/completion.bash >$@
