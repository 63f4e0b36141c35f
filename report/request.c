/* Making and releasing requests, and their lists of words. */
#include "report/request.h"

#include <string.h>

#include "libop/text.h"

void op_words_add(struct op_words *words, const char *word)
{
	*OP_PUSH(words) = op_strdup(word);
}

void op_words_include(struct op_words *words, const char *word)
{
	if (!op_words_have(words, word))
		op_words_add(words, word);
}

void op_words_split(struct op_words *words, const char *list)
{
	OP_AUTO_FREE char *item = op_alloc(strlen(list) + 1, 1);
	size_t length = 0;

	for (const char *at = list;; at++) {
		if (at[0] == '\\' && at[1] == ',') {
			item[length++] = *++at;
		} else if (*at && *at != ',') {
			item[length++] = *at;
		} else {
			item[length] = '\0';
			length = 0;

			const char *trimmed = op_trim(item);

			if (*trimmed)
				op_words_add(words, trimmed);
			if (!*at)
				return;
		}
	}
}

bool op_words_have(const struct op_words *words, const char *word)
{
	for (size_t i = 0; i < words->count; i++)
		if (strcmp(words->at[i], word) == 0)
			return true;
	return false;
}

char *op_words_join(const struct op_words *words, const char *separator, size_t limit)
{
	size_t shown = OP_MIN(words->count, limit), size = 32;

	for (size_t i = 0; i < shown; i++)
		size += strlen(words->at[i]) + strlen(separator);

	char *text = op_alloc(size, 1), *end = text;

	for (size_t i = 0; i < shown; i++)
		end = stpcpy(stpcpy(end, i ? separator : ""), words->at[i]);
	if (shown < words->count)
		snprintf(end, 32, " and %zu more", words->count - shown);
	return text;
}

void op_words_free(struct op_words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free(words->at[i]);
	free(words->at);
	*words = (struct op_words){ 0 };
}

void op_spec_free(struct op_spec *spec)
{
	struct op_words *lists[] = { &spec->sessions,
				     &spec->sessions_excluded,
				     &spec->apps,
				     &spec->images,
				     &spec->images_excluded,
				     &spec->names,
				     &spec->events,
				     &spec->counts,
				     &spec->masks,
				     &spec->words };

	for (size_t i = 0; i < OP_LENGTH(lists); i++)
		op_words_free(lists[i]);
	for (size_t i = 0; i < spec->labels.count; i++) {
		free(spec->labels.at[i].key);
		op_words_free(&spec->labels.at[i].values);
	}
	free(spec->labels.at);
	free(spec->archive);
	*spec = (struct op_spec){ 0 };
}

void op_request_init(struct op_request *request)
{
	*request = (struct op_request){ .program = "oprep" };
	for (int key = 0; key < OP_SORT_KEYS; key++)
		request->sort[key] = key;
}

void op_request_free(struct op_request *request)
{
	struct op_annotate_options *annotate = &request->annotate;
	struct op_words *lists[] = {
		&request->arguments,	   &request->inputs,	     &request->image_path,
		&request->include_symbols, &request->focus,	     &request->by,
		&request->exclude_symbols, &annotate->include_files, &annotate->exclude_files,
		&annotate->search_dirs,	   &annotate->base_dirs,     &annotate->objdump_params,
	};
	char *texts[] = { request->session_dir,	 request->baseline,
			  request->root,	 request->format,
			  request->output,	 annotate->output_dir,
			  request->archive.file, request->archive.directory,
			  request->vmlinux,	 request->keep_names };

	for (size_t i = 0; i < OP_LENGTH(lists); i++)
		op_words_free(lists[i]);
	for (size_t i = 0; i < OP_LENGTH(texts); i++)
		free(texts[i]);
	op_spec_free(&request->spec);
	op_spec_free(&request->baseline_spec);
	op_request_init(request);
}
