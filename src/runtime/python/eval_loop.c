#include "runtime/python/eval_loop.h"

#include "base/text.h"
#include "runtime/eval_loop.h"
#include "runtime/python/interpreter.h"

enum splice_role python_role(const struct native_frame *frame)
{
	static const struct eval_loop loop = { PYTHON_EVAL_SYMBOL, python_may_be_in };

	/* The JIT's code is part of the eval loop, and is hidden only where that called it. */
	if (!frame->binary && !frame->function)
		return ROLE_HANDLER;
	/* Under `python -X perf`, each function is called through a generated stub of its own. */
	if (!frame->binary)
		return text_starts_with(frame->function, "py::") ? ROLE_STAND_IN : ROLE_NONE;
	if (eval_loop_holds(&loop, frame))
		return ROLE_EVAL;
	/*
	 * An instruction's handler in a tail-calling interpreter, or from 3.15 the way into the
	 * JIT's code. The loop's frame is its caller.
	 */
	if (frame->function && (text_starts_with(frame->function, "_TAIL_CALL_") ||
				strcmp(frame->function, "_PyJIT_Entry") == 0))
		return ROLE_HANDLER;
	return text_starts_with(text_basename(binary_path(frame->binary)), "_greenlet.")
		       ? ROLE_COROUTINE
		       : ROLE_NONE;
}
