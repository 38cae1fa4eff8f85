/* The file of a JavaScript frame, from the name that V8 has for its script. */
#pragma once

/*
 * A URL loses its query and fragment, and has its %XX escapes decoded. A `file://` one becomes a
 * path, and a `data:` one reads <eval>. Any other name stays as it is. The caller frees the result.
 */
char *script_path(const char *name);
