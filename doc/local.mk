dist_man_MANS += doc/man/opd.8
dist_doc_DATA += README.md doc/architecture.md doc/limits.md doc/performance.md doc/recipes.md
