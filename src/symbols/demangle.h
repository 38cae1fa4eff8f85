/* C++ and Rust symbols as their authors wrote them, without parameter lists or hashes. */
#pragma once

#include "symbols/symbolizer.h"

/* What the mangling says: SYMBOL_CPP, SYMBOL_RUST or SYMBOL_OTHER. */
enum symbol_language demangle_language(const char *symbol);
/* For the caller to free. NULL if the symbol is not mangled, or cannot be read. */
char *demangle(const char *symbol);
