#include "symbols/cpu_limit.h"

#include <pthread.h>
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
static pthread_key_t timer_key;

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

static void delete_timer(void *timer)
{
	timer_delete(*(timer_t *)timer);
}

/* A jump out of the handler does not restore the signal mask, so the handler must block nothing. */
static void prepare_process(void)
{
	const struct sigaction action = { .sa_handler = leave,
					  .sa_flags = SA_RESTART | SA_NODEFER };

	sigaction(SIGVTALRM, &action, NULL);
	pthread_key_create(&timer_key, delete_timer);
}

/* Making a timer costs more than most calls do, so a thread keeps its own until it ends. */
static timer_t *thread_timer(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static _Thread_local timer_t timer;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM };
	sigset_t alarm;

	pthread_once(&once, prepare_process);
	if (pthread_getspecific(timer_key))
		return &timer;
	event.sigev_notify_thread_id = gettid();
	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) < 0)
		return NULL;
	pthread_setspecific(timer_key, &timer);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGVTALRM);
	pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
	return &timer;
}

bool cpu_limit_call(bool (*work)(void *context), void *context, long limit_ns)
{
	const timer_t *timer = thread_timer();
	bool result;

	if (!timer)
		return false;
	timer_settime(*timer, 0, &(struct itimerspec){ .it_value.tv_nsec = limit_ns }, NULL);
	result = call_until_signal(work, context);
	timer_settime(*timer, 0, &(struct itimerspec){ 0 }, NULL);
	return result;
}
