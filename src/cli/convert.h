/* What render, collapse and report share: read the operands, and write them in other formats. */
#pragma once

#include "cli/input.h"

/* A command's own options follow these in its struct. */
struct convert_options {
	struct input_options input;
	struct output_options output;
};

#define CONVERT_INPUT_SECTIONS                                                     \
	{ &input_option_group, offsetof(struct convert_options, input) },          \
	{                                                                          \
		&store_option_group, offsetof(struct convert_options, input.store) \
	}

#define CONVERT_OUTPUT_SECTION                                                 \
	{                                                                      \
		&output_option_group, offsetof(struct convert_options, output) \
	}
#define CONVERT_GRAPH_SECTION                                                       \
	{                                                                           \
		&graph_option_group, offsetof(struct convert_options, output.graph) \
	}

void convert_options_init(void *options);
void convert_options_deinit(void *options);

/* Refuses flags that choose from a store where no operand is one. All return an exit code. */
int convert_check_store(const struct store_flags *flags, char *const *paths, size_t count,
			struct error *err);
/* `outputs` is NULL if everything may be shown. */
int convert_load(struct profile **profile, const struct invocation *invocation,
		 const struct outputs *outputs, struct error *err);
/* Writes the outputs, and explains an empty profile. */
int convert_write(struct outputs *outputs, struct profile *profile, struct error *err);
/* The whole command. */
int convert_run(const struct invocation *invocation, const char *default_format, struct error *err);
