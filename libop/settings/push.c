/* The settings of --push. */
#include "libop/file.h"
#include "libop/push/target.h"
#include "libop/settings/table.h"

static void set(char **field, const char *text, char *(*copy)(const char *))
{
	free(*field);
	*field = *text && strcasecmp(text, "none") != 0 ? copy(text) : NULL;
}

static bool parse_url(const struct op_setting *setting, const char *text, bool fresh,
		      struct op_settings *settings, struct op_err *err)
{
	(void)setting, (void)fresh;
	set(&settings->push, text, op_strdup);
	return !settings->push || op_push_check_url(text, err);
}

static bool parse_config(const struct op_setting *setting, const char *text, bool fresh,
			 struct op_settings *settings, struct op_err *err)
{
	(void)setting, (void)fresh, (void)err;
	set(&settings->push_config, text, op_absolute_path);
	return true;
}

static void print_text(const struct op_setting *setting, const struct op_settings *settings,
		       struct op_words *values)
{
	const char *text = *(char *const *)((const char *)settings + setting->offset);

	op_words_add(values, text ? text : "none");
}

static bool check(const struct op_settings *settings, struct op_notes *notes, struct op_err *err)
{
	OP_AUTO_PUSH_TARGET struct op_push_target target = { 0 };

	(void)notes;
	if (settings->push && !(HAVE_CURL && HAVE_PROTOBUF))
		return op_fail(err, 0, "install libcurl, protobuf-c and zlib, and rebuild",
			       "this opkit was built without --push");
	return !settings->push ||
	       op_push_target_load(&target, settings->push, settings->push_config, err);
}

const struct op_setting_type op_push_setting = { parse_url, print_text, check, false };
const struct op_setting_type op_push_config_setting = { parse_config, print_text, check, true };
