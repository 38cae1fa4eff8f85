#include "symbols/cpu_limit.h"

#include <setjmp.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "base/macros.h"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

/* Set while this thread is inside a call, so that a signal at any other time does nothing. */
static _Thread_local sigjmp_buf *volatile way_out;

static void leave(UNUSED int number)
{
	if (way_out)
		siglongjmp(*way_out, 1);
}

static bool call_until_signal(bool (*work)(void *context), void *context)
{
	sigjmp_buf here;
	bool result;

	if (sigsetjmp(here, false)) {
		way_out = NULL;
		return false;
	}
	way_out = &here;
	result = work(context);
	way_out = NULL;
	return result;
}

bool cpu_limit_call(bool (*work)(void *context), void *context, long limit_ns)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM };
	const struct sigaction action = { .sa_handler = leave, .sa_flags = SA_RESTART };
	const struct itimerspec limit = { .it_value.tv_nsec = limit_ns };
	sigset_t alarm, before;
	timer_t timer;
	bool result;

	event.sigev_notify_thread_id = gettid();
	if (sigaction(SIGVTALRM, &action, NULL) < 0 ||
	    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) < 0)
		return false;
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGVTALRM);
	pthread_sigmask(SIG_UNBLOCK, &alarm, &before);
	timer_settime(timer, 0, &limit, NULL);
	result = call_until_signal(work, context);
	timer_delete(timer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return result;
}
