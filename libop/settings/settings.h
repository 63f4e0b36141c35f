/* The settings that opctl keeps and opd obeys. */
#pragma once

#include <popt.h>

#include "libop/events/event.h"
#include "libop/memory.h"

enum op_separate {
	OP_SEPARATE_LIB = 1,
	OP_SEPARATE_KERNEL = 2,
	OP_SEPARATE_THREAD = 4,
	OP_SEPARATE_CPU = 8,
};

enum op_unwind_method { OP_UNWIND_AUTO, OP_UNWIND_FP, OP_UNWIND_DWARF };

typedef OP_ARRAY(char *) op_words;

/* Owns its strings. */
struct op_settings {
	char *backend;
	op_words events; /* specifications; none means cpu-clock */
	unsigned rate;
	unsigned separate;  /* enum op_separate bits */
	unsigned callgraph; /* the depth; 0 is off */
	enum op_unwind_method unwind;
	uint64_t stack_bytes; /* 0 is automatic */
	bool waits, idle;
	char *vmlinux; /* NULL for kallsyms */
	bool no_vmlinux;
	op_words images;      /* absolute paths; none means all */
	uint64_t buffer_size; /* bytes per CPU; 0 is automatic */
	int64_t tick, keep;   /* nanoseconds */
	uint64_t max_disk, max_memory;
	char *group;	 /* or NULL */
	op_words labels; /* KEY=VALUE */
};

/* The defaults. */
void op_settings_init(struct op_settings *settings);
void op_settings_free(struct op_settings *settings);

#define OP_AUTO_SETTINGS OP_CLEANUP(op_settings_free)

/* Applies SESSION-DIR/settings on top of `settings`. A missing file changes nothing. */
bool op_settings_load(struct op_settings *settings, const char *session_dir, struct op_err *err);

/* Settings as typed on a command line, in order: each KEY=VALUE, or KEY alone. */
typedef op_words op_setting_changes;

/* A popt table to include, with every setting. Parsing appends to `changes`. */
struct poptOption *op_settings_options(op_setting_changes *changes);
bool op_settings_apply(struct op_settings *settings, const op_setting_changes *changes,
		       struct op_err *err);

/* "none", or any of "lib,kernel,thread,cpu". The caller frees it. */
char *op_separate_text(unsigned separate);
