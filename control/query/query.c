/* Output that the queries share. */
#include "control/query/query.h"

#include <stdarg.h>

#include "libop/text.h"

#define SCHEMA 1

json_object *op_answer_create(void)
{
	json_object *answer = json_object_new_object();

	op_answer_add_number(answer, "schema", SCHEMA);
	return answer;
}

void op_answer_print(json_object *answer)
{
	puts(json_object_to_json_string_ext(answer, JSON_C_TO_STRING_PRETTY |
							    JSON_C_TO_STRING_SPACED |
							    JSON_C_TO_STRING_NOSLASHESCAPE));
}

void op_answer_add_number(json_object *object, const char *key, uint64_t number)
{
	json_object_object_add(object, key,
			       json_object_new_int64((int64_t)OP_MIN(number, INT64_MAX)));
}

json_object *op_answer_add_list(json_object *object, const char *key)
{
	json_object *list = json_object_new_array();

	json_object_object_add(object, key, list);
	return list;
}

json_object *op_answer_add_item(json_object *list)
{
	json_object *item = json_object_new_object();

	json_object_array_add(list, item);
	return item;
}

void op_say(const char *format, ...)
{
	OP_AUTO_FREE char *line = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&line, format, arguments) < 0)
		line = NULL;
	va_end(arguments);
	op_print_text(stdout, line ?: "");
	putchar('\n');
}
