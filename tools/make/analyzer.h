/* Tells clang-tidy's analyzer, which sees one file at a time, that these always return -1. */
#pragma once

#include "base/error.h"

#define ANALYZER_FAILS(call) \
	({                   \
		call;        \
		-1;          \
	})

#define error_set(...) ANALYZER_FAILS(error_set(__VA_ARGS__))
#define error_errno(...) ANALYZER_FAILS(error_errno(__VA_ARGS__))
#define error_prefix(...) ANALYZER_FAILS(error_prefix(__VA_ARGS__))
#define error_hint(...) ANALYZER_FAILS(error_hint(__VA_ARGS__))
