/* Where images may be found: the user's options, with the files under --image-path listed once. */
#pragma once

#include "libop/words.h"
#include "report/symbols/names.h"

struct op_search {
	struct op_words session_dirs, trees, files;
	char *root; /* "" when there is none */
	bool root_is_input;
	char *vmlinux; /* or NULL */
};

void op_search_init(struct op_search *search, const struct op_names_options *options,
		    struct op_notes *notes);
void op_search_free(struct op_search *search);
/* The next file from index `*next` on with that base name, or NULL. In the name of a module,
 * "_" stands for "-" and "," too. */
const char *op_search_next(const struct op_search *search, const char *base_name, size_t *next);
