/* The settings file: any bytes are read or refused, and what is written back means the same. */
#include "libop/settings/file.h"
#include "libop/settings/table.h"
#include "tests/fuzz/fuzz.h"

/* Every setting, as changes that would bring it about. */
static void list_all(const struct op_settings *settings, op_setting_changes *changes)
{
	for (const struct op_setting *setting = op_setting_table; setting->key; setting++) {
		OP_AUTO_WORDS struct op_words values = { 0 };

		op_settings_values(settings, setting->key, &values);
		for (size_t i = 0; i < values.count; i++)
			*OP_PUSH(changes) = op_format("%s=%s", setting->key, values.at[i]);
	}
}

static bool read_all(const struct op_buffer *text, op_setting_changes *changes)
{
	OP_AUTO_SETTINGS struct op_settings settings;
	struct op_err err;

	op_settings_init(&settings);
	if (!op_settings_parse(&settings, text, "settings", NULL, &err))
		return false;
	list_all(&settings, changes);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OP_AUTO_BUFFER struct op_buffer text = { 0 }, edited = { 0 };
	OP_AUTO_WORDS op_setting_changes before = { 0 }, after = { 0 };
	struct op_err err;

	op_put(&text, data, size);
	if (!read_all(&text, &before) ||
	    !op_settings_edit(&text, "settings", &before, &edited, &err))
		return 0;
	if (!read_all(&edited, &after) || after.count != before.count)
		abort();
	for (size_t i = 0; i < before.count; i++)
		if (strcmp(before.at[i], after.at[i]) != 0)
			abort();
	return 0;
}
