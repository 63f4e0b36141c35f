/* --demangle=smart: spells the C++ standard library's types as programmers do. */
#include <ctype.h>

#include "libop/bytes.h"
#include "libop/text.h"
#include "report/symbols/demangle.h"

#define DEEPEST 64

struct argument {
	struct op_buffer text;
	bool standard; /* it began with std:: */
};

struct arguments {
	struct argument *at;
	size_t count, room;
};

static bool rewrite(const char **at, struct op_buffer *out, unsigned depth);

static bool skip(const char **at, const char *prefix)
{
	bool found = op_starts_with(*at, prefix);

	if (found)
		*at += strlen(prefix);
	return found;
}

static bool skip_standard_namespace(const char **at)
{
	static const char *const inner[] = { "__cxx11::", "__1::", "__ndk1::", "_V2::" };

	if (!skip(at, "std::"))
		return skip(at, "__gnu_cxx::");
	for (size_t i = 0; i < OP_LENGTH(inner); i++)
		skip(at, inner[i]);
	return true;
}

static const char *text_of(const struct arguments *arguments, size_t index)
{
	return op_buffer_text(&arguments->at[index].text);
}

static bool is_default(const struct arguments *arguments, size_t index)
{
	static const char *const of_first[] = { "less", "hash", "equal_to", "char_traits",
						"default_delete" };
	const char *text = text_of(arguments, index);

	if (!arguments->at[index].standard)
		return false;
	for (size_t i = 0; i < OP_LENGTH(of_first); i++) {
		OP_AUTO_FREE char *usual = op_format("%s<%s>", of_first[i], text_of(arguments, 0));

		if (strcmp(text, usual) == 0)
			return true;
	}
	return op_starts_with(text, "allocator<");
}

static bool has_defaults(const char *name)
{
	static const char *const endings[] = {
		"vector", "list", "deque", "set", "map", "unique_ptr"
	};

	for (size_t i = 0; i < OP_LENGTH(endings); i++)
		if (op_ends_with(name, endings[i]) && !strstr(name, "::"))
			return true;
	return op_starts_with(name, "basic_") || op_ends_with(name, "_base");
}

/* The library's own short names: string, wostream, vector<T>::iterator. */
static bool put_alias(struct op_buffer *out, const char *name, const struct arguments *arguments,
		      size_t count)
{
	const char *first = text_of(arguments, 0);
	bool wide = strcmp(first, "wchar_t") == 0;

	if (count == 1 && op_starts_with(name, "basic_") && (wide || strcmp(first, "char") == 0))
		op_put_format(out, "%s%s", wide ? "w" : "", name + strlen("basic_"));
	else if (count == 2 && strcmp(name, "__normal_iterator") == 0)
		op_put_format(out, "%s::%siterator", text_of(arguments, 1),
			      op_ends_with(first, " const*") ? "const_" : "");
	else if (count == 1 && op_starts_with(name, "_List_") && op_ends_with(name, "iterator"))
		op_put_format(out, "list<%s>::%s", first, name + strlen("_List_"));
	else
		return false;
	return true;
}

static void put_template(struct op_buffer *out, const char *name, bool standard,
			 const struct arguments *arguments)
{
	size_t count = arguments->count;

	while (standard && has_defaults(name) && count > 1 && is_default(arguments, count - 1))
		count--;
	if (standard && put_alias(out, name, arguments, count))
		return;
	op_put_format(out, "%s<", name);
	for (size_t i = 0; i < count; i++)
		op_put_format(out, "%s%s", i ? ", " : "", text_of(arguments, i));
	op_put_u8(out, '>');
}

/* From just after '<' to just after '>'. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST
static bool rewrite_template(const char **at, struct op_buffer *out, const char *name,
			     bool standard, unsigned depth)
{
	struct arguments arguments = { 0 };
	bool sound;

	do {
		struct argument *argument = OP_PUSH(&arguments);

		argument->standard = op_starts_with(*at, "std::");
		sound = depth < DEEPEST && rewrite(at, &argument->text, depth + 1);
	} while (sound && skip(at, ", "));
	sound = sound && skip(at, ">");
	if (sound)
		put_template(out, name, standard, &arguments);
	for (size_t i = 0; i < arguments.count; i++)
		op_buffer_free(&arguments.at[i].text);
	free(arguments.at);
	return sound;
}

static bool in_name(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_' || letter == ':';
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST
static bool rewrite_name(const char **at, struct op_buffer *out, unsigned depth)
{
	bool standard = skip_standard_namespace(at);
	const char *start = *at;

	while (in_name(**at))
		(*at)++;
	if (*at - start >= 8 && op_starts_with(*at - 8, "operator") &&
	    (*at - start == 8 || (*at)[-9] == ':'))
		*at += strspn(*at, "<>=-,");
	OP_AUTO_FREE char *name = op_strndup(start, (size_t)(*at - start));

	if (skip(at, "<"))
		return rewrite_template(at, out, name, standard, depth);
	op_put(out, name, strlen(name));
	return true;
}

/* To the end of the text, or of the template argument when `depth` is above 0. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST
static bool rewrite(const char **at, struct op_buffer *out, unsigned depth)
{
	for (int brackets = 0; **at;) {
		if (skip(at, "(anonymous namespace)::") || skip(at, "[abi:cxx11]"))
			continue;
		if (depth && !brackets && op_starts_with(*at, " >"))
			(*at)++;
		if (depth && !brackets && (**at == '>' || **at == ','))
			break;
		if (in_name(**at) || **at == '<') {
			if (!rewrite_name(at, out, depth))
				return false;
			continue;
		}
		brackets += (**at == '(') - (**at == ')');
		op_put_u8(out, (uint8_t) * (*at)++);
	}
	return true;
}

char *op_simplify_name(const char *name)
{
	OP_AUTO_BUFFER struct op_buffer out = { 0 };
	const char *at = name;

	/* An expression in a template argument can unbalance the brackets. */
	return op_strdup(rewrite(&at, &out, 0) ? op_buffer_text(&out) : name);
}
