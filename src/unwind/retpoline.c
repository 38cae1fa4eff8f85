#include "unwind/retpoline.h"

#define CALL_SIZE 5

void retpoline_fill(struct draft *draft, uint64_t trap)
{
	const uint64_t start = trap - CALL_SIZE;
	const struct instruction call = draft_decode(draft, start, trap);
	const uint64_t landing = start + call.target;
	const struct instruction first = draft_decode(draft, landing, draft->code_end);
	const uint64_t last = landing + first.size;
	const struct unwind_rule *known = draft_rule_at(draft, landing);
	struct unwind_rule rule = unwind_entry_rule(draft->abi);

	if (call.flow != FLOW_CALL || !call.has_target ||
	    draft_decode(draft, last, draft->code_end).flow != FLOW_RETURN)
		return;
	/* gcc can put one inside a function. The push does not disturb a frame pointer's rule. */
	if (known && known->kind == UNWIND_RULE_CFA && known->cfa_register != draft->abi->sp)
		return;
	rule.cfa_offset += draft->abi->word_size;
	draft_replace(draft, landing, last, rule);
	/* One that stands for a return drops the word, instead of writing over it. */
	rule.cfa_offset -= first.sp_change;
	draft_replace(draft, last, last + 1, rule);
}
