#include "session/name/interrupts.h"

#include "base/text.h"

enum sign {
	SIGN_NONE,
	SIGN_INTERRUPT,
	SIGN_SOFTIRQ,
	SIGN_TIMER,
	SIGN_BACK_IN_TASK,  /* what a task does on its way out of an interrupt is its own work */
	SIGN_SENDING,	    /* a packet */
	SIGN_LOCAL_RECEIVE, /* of a packet that was sent on this machine */
};

static enum sign sign_of(const char *name)
{
	static const struct {
		const char *prefix;
		enum sign sign;
	} signs[] = {
		/* x86-64 */
		{ "asm_sysvec_", SIGN_INTERRUPT },
		{ "asm_common_interrupt", SIGN_INTERRUPT },
		{ "sysvec_", SIGN_INTERRUPT },
		{ "fred_sysvec_", SIGN_INTERRUPT },
		{ "common_interrupt", SIGN_INTERRUPT },
		{ "xen_pv_evtchn_do_upcall", SIGN_INTERRUPT },
		{ "irqentry_exit", SIGN_BACK_IN_TASK },
		/* arm64 */
		{ "el0_interrupt", SIGN_INTERRUPT },
		{ "el1_interrupt", SIGN_INTERRUPT },
		{ "el0_irq", SIGN_INTERRUPT },
		{ "el1_irq", SIGN_INTERRUPT },
		{ "gic_handle_irq", SIGN_INTERRUPT },
		{ "do_notify_resume", SIGN_BACK_IN_TASK },
		/* Both */
		{ "__handle_irq_event_percpu", SIGN_INTERRUPT },
		{ "flush_smp_call_function_", SIGN_INTERRUPT },
		{ "exit_to_user_mode", SIGN_BACK_IN_TASK },
		{ "arch_do_signal", SIGN_BACK_IN_TASK },
		{ "__do_softirq", SIGN_SOFTIRQ },
		{ "__softirqentry_text_start", SIGN_SOFTIRQ },
		{ "handle_softirqs", SIGN_SOFTIRQ },
		{ "hrtimer_interrupt", SIGN_TIMER },
		{ "__hrtimer_run_queues", SIGN_TIMER },
		{ "hrtimer_wakeup", SIGN_TIMER },
		{ "run_timer_softirq", SIGN_TIMER },
		{ "call_timer_fn", SIGN_TIMER },
		{ "__dev_queue_xmit", SIGN_SENDING },
		{ "ip_finish_output", SIGN_SENDING },
		{ "ip6_finish_output", SIGN_SENDING },
		{ "process_backlog", SIGN_LOCAL_RECEIVE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (text_starts_with(name, signs[i].prefix))
			return signs[i].sign;
	}
	return SIGN_NONE;
}

enum wake_source wake_source_of(const struct profile *profile, const frame_list *kernel,
				size_t *start)
{
	enum wake_source source = WAKE_BY_TASK;
	bool has_names = false, is_sending = false, in_softirq = false;

	for (size_t i = 0; i < kernel->len; i++) {
		const char *name =
			profile_string(profile, profile_frame(profile, kernel->items[i])->name);
		enum sign sign = sign_of(name);

		has_names |= name[0] != '[';
		if (sign == SIGN_SENDING) {
			is_sending |= source == WAKE_BY_TASK;
		} else if (sign == SIGN_BACK_IN_TASK ||
			   (sign == SIGN_LOCAL_RECEIVE && is_sending)) {
			/* A packet to this machine is delivered by a softirq, within the send. */
			source = WAKE_BY_TASK;
		} else if (sign != SIGN_NONE && sign != SIGN_LOCAL_RECEIVE) {
			/*
			 * A softirq can itself be interrupted, and is then as innocent as a task.
			 */
			if (source == WAKE_BY_TASK || (in_softirq && sign == SIGN_INTERRUPT))
				*start = i;
			in_softirq = sign == SIGN_SOFTIRQ || (in_softirq && sign == SIGN_TIMER);
			source = sign == SIGN_TIMER ? WAKE_BY_TIMER : WAKE_BY_INTERRUPT;
			is_sending &= sign == SIGN_SOFTIRQ;
		}
	}
	return has_names ? source : WAKE_UNKNOWN;
}
