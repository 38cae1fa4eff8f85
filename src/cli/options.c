#include "cli/options.h"

#include <math.h>
#include <string.h>

#include "base/units.h"

int option_flag(void *field, UNUSED const char *text, UNUSED struct error *err)
{
	*(bool *)field = true;
	return 0;
}

int option_string(void *field, const char *text, UNUSED struct error *err)
{
	*(const char **)field = text;
	return 0;
}

int option_strings(void *field, const char *text, UNUSED struct error *err)
{
	array_push((string_list *)field, text);
	return 0;
}

int option_count(void *field, const char *text, struct error *err)
{
	if (!units_parse_u64(text, field) || !*(uint64_t *)field)
		return error_set(err, "'%s' is not a whole number above 0", text);
	return 0;
}

int option_number(void *field, const char *text, struct error *err)
{
	char *end;
	double number = strtod(text, &end);

	if (end == text || *end || !isfinite(number) || number < 0)
		return error_set(err, "'%s' is not a number of 0 or more", text);
	*(double *)field = number;
	return 0;
}

int option_percent(void *field, const char *text, struct error *err)
{
	if (option_number(field, text, err) < 0 || *(double *)field <= 0 || *(double *)field > 100)
		return error_set(err, "'%s' is not a percentage above 0 and up to 100", text);
	return 0;
}

int option_duration(void *field, const char *text, struct error *err)
{
	if (!units_parse_duration(text, false, field) || !*(uint64_t *)field)
		return error_set(err, "'%s' is not a length of time such as 30, 1.5, 500ms or 2m",
				 text);
	return 0;
}

int option_delay(void *field, const char *text, struct error *err)
{
	if (!units_parse_duration(text, strcmp(text, "0") != 0, field))
		return error_set(err, "'%s' is not a time with a unit, such as 5s or 500ms", text);
	return 0;
}

int option_size(void *field, const char *text, struct error *err)
{
	if (!units_parse_size(text, field) || !*(uint64_t *)field)
		return error_set(err, "'%s' is not a size such as 512K, 64M or 1G", text);
	return 0;
}

int option_choose(const char *text, const char *choices, struct error *err)
{
	const char *choice = choices;

	for (int index = 0; *choice; index++) {
		size_t length = strcspn(choice, "|");

		if (strlen(text) == length && memcmp(text, choice, length) == 0)
			return index;
		choice += length + (choice[length] == '|');
	}
	return error_set(err, "'%s' is not one of %s", text, choices);
}

struct parser {
	const struct option_binding *bindings;
	size_t count;
	char **next;
};

struct match {
	const struct option *option;
	void *field;
};

/* `name` is `length` bytes of a long name, or NULL to look for `letter`. */
static struct match find_option(const struct parser *parser, const char *name, size_t length,
				char letter)
{
	for (size_t i = 0; i < parser->count; i++) {
		const struct option_binding *binding = &parser->bindings[i];

		for (size_t j = 0; j < binding->group->count; j++) {
			const struct option *option = &binding->group->options[j];
			bool found = name ? option->name && strlen(option->name) == length &&
						     memcmp(option->name, name, length) == 0
					  : option->letter == letter;

			if (found)
				return (struct match){ option,
						       (char *)binding->values + option->offset };
		}
	}
	return (struct match){ 0 };
}

/* `typed` is the option as the user wrote it; `attached` is a value in the same word, or NULL. */
static int apply(struct parser *parser, struct match match, const char *typed, int typed_length,
		 const char *attached, struct error *err)
{
	const char *value = attached;

	if (!match.option)
		return error_set(err, "unknown option %.*s", typed_length, typed);
	if (!match.option->argument && attached)
		return error_set(err, "%.*s takes no value", typed_length, typed);
	if (match.option->argument && !attached) {
		if (!*parser->next)
			return error_set(err, "%.*s needs a value: %s", typed_length, typed,
					 match.option->argument);
		value = *parser->next++;
	}
	if (match.option->parse(match.field, value, err) < 0)
		return error_prefix(err, "%.*s", typed_length, typed);
	return 0;
}

static int parse_long(struct parser *parser, const char *word, struct error *err)
{
	size_t length = strcspn(word, "=");

	return apply(parser, find_option(parser, word + 2, length - 2, 0), word, (int)length,
		     word[length] ? word + length + 1 : NULL, err);
}

static int parse_letters(struct parser *parser, const char *word, struct error *err)
{
	for (const char *letter = word + 1; *letter; letter++) {
		struct match match = find_option(parser, NULL, 0, *letter);
		const char typed[] = { '-', *letter };

		if (match.option && match.option->argument)
			return apply(parser, match, typed, 2, letter[1] ? letter + 1 : NULL, err);
		if (apply(parser, match, typed, 2, NULL, err) < 0)
			return -1;
	}
	return 0;
}

int options_parse(const struct option_binding *bindings, size_t count, char **argv,
		  bool operand_ends_options, struct operands *operands, struct error *err)
{
	struct parser parser = { bindings, count, argv };
	bool only_operands = false;

	*operands = (struct operands){ .items = argv };
	while (*parser.next) {
		char *word = *parser.next++;

		if (only_operands || word[0] != '-' || !word[1]) {
			argv[operands->count++] = word;
			only_operands |= operand_ends_options;
		} else if (strcmp(word, "--") == 0) {
			only_operands = true;
			operands->after_dashes = !operands->count;
		} else if ((word[1] == '-' ? parse_long : parse_letters)(&parser, word, err) < 0) {
			return -1;
		}
	}
	argv[operands->count] = NULL;
	return 0;
}
