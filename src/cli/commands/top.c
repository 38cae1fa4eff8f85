#include <fcntl.h>

#include "base/clock.h"
#include "cli/child.h"
#include "cli/command.h"
#include "cli/escape.h"
#include "cli/options/frames.h"
#include "cli/options/session.h"
#include "cli/options/source.h"
#include "cli/options/target.h"
#include "cli/signals.h"
#include "cli/summary.h"
#include "session/run.h"
#include "tui/browser.h"
#include "tui/history.h"
#include "tui/notices.h"
#include "tui/table_view.h"

#define SHORTEST_INTERVAL_NS (50 * NS_PER_MS)
#define DEFAULT_WINDOW_NS (5 * NS_PER_S)
/* The first screen comes early, so that the start does not look like a hang. */
#define FIRST_SCREEN_NS (250 * NS_PER_MS)

struct top_options {
	struct target_options target;
	struct session_flags session;
	struct source_flags source;
	uint64_t duration_ns;
	double max_overhead;
	uint64_t interval_ns;
	uint64_t window_ns;
	uint64_t rows;
	bool cumulative;
	enum frame_choice frames;
};

struct top {
	const struct top_options *options;
	struct graph_options graph;
	struct annotate_options source;
	struct notices notices;
	struct child child;
	struct session *session;
	struct browser *browser; /* NULL when printing plain tables */
	struct history history;
	struct run loop; /* its profile is the interval under way */
	struct profile *shown;
	struct overhead overhead;
	int signals;
	int signal;
	bool has_quit;
};

static void top_deinit(struct top *top)
{
	browser_destroy(top->browser);
	session_destroy(top->session);
	notices_deinit(&top->notices);
	child_deinit(&top->child);
	history_deinit(&top->history);
	profile_destroy(top->loop.profile);
	profile_destroy(top->shown);
	cleanup_close(&top->signals);
}

/* A command that shared the terminal would take the keys, and write over the screen. */
static int spawn_off_terminal(struct child *child, char *const *argv, struct error *err)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int saved[3], result;

	for (int fd = 0; fd < 3; fd++) {
		saved[fd] = null >= 0 && isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, 3) : -1;
		if (saved[fd] >= 0)
			dup2(null, fd);
	}
	result = child_spawn(child, argv, false, err);
	for (int fd = 0; fd < 3; fd++) {
		if (saved[fd] >= 0)
			dup2(saved[fd], fd);
		cleanup_close(&saved[fd]);
	}
	return result;
}

static int show(struct top *top, struct error *err)
{
	AUTO(writer_deinit) struct writer out = writer_to_fd(STDOUT_FILENO);
	AUTO_PTR(profile) struct profile *before = NULL;
	AUTO(model_deinit) struct model model = { 0 };

	if (top->browser && browser_is_paused(top->browser))
		return 0;
	before = top->shown;
	top->shown = history_sum(&top->history);
	profile_choose_frames(top->shown, top->options->frames);
	overhead_choose_value(&top->overhead, top->shown);
	if (top->browser) {
		browser_show(top->browser, top->shown);
		return 0;
	}
	model_init(&model, top->shown, NULL, &top->graph);
	if (before)
		writer_char(&out, '\n');
	table_write_plain(&out, &model, top->options->rows);
	if (writer_flush(&out, NULL) == 0)
		return 0;
	/* A reader that has had enough, as `head` does, is no failure. */
	top->has_quit = out.failure == EPIPE;
	return top->has_quit ? 0 : error_errno(err, out.failure, "cannot write to standard output");
}

static void keep_interval(struct top *top)
{
	history_add(&top->history, top->loop.profile);
	top->loop.profile = profile_create();
}

static enum run_step on_interval(void *context, struct error *err)
{
	struct top *top = context;
	uint64_t interval = top->options->interval_ns;

	keep_interval(top);
	if (show(top, err) < 0 ||
	    overhead_govern(&top->overhead, top->session, &top->notices.log, err) < 0)
		return RUN_FAIL;
	/* However slow a refresh is, keys and signals get their turn after it. */
	top->loop.interval_end =
		MAX(top->loop.interval_end + interval, clock_monotonic() + interval / 2);
	return top->has_quit ? RUN_STOP : RUN_GO_ON;
}

static enum browser_request wait_in_browser(struct top *top, struct pollfd *fds, size_t count,
					    int timeout_ms)
{
	const char *notice = notices_latest(&top->notices);
	enum browser_request request;

	if (notice)
		browser_say(top->browser, notice);
	request = browser_wait(top->browser, fds, count, timeout_ms);
	top->has_quit = request == BROWSER_QUIT;
	return request;
}

static enum run_step wait_while_sampling(void *context, struct pollfd *fds, size_t count,
					 int timeout_ms, struct error *err)
{
	struct top *top = context;
	enum browser_request request = wait_in_browser(top, fds, count, timeout_ms);

	if (request == BROWSER_RESET) {
		if (session_flush(top->session, top->loop.profile, err) < 0)
			return RUN_FAIL;
		keep_interval(top);
		history_deinit(&top->history);
	}
	if ((request == BROWSER_RESET || request == BROWSER_RESUME) && show(top, err) < 0)
		return RUN_FAIL;
	return top->has_quit ? RUN_STOP : RUN_GO_ON;
}

static void notice_signal_and_exit(struct top *top)
{
	top->signal = signals_read(top->signals);
	top->has_quit |= top->signal != 0;
	child_poll(&top->child);
}

/* Leaves the last profile on the screen until the user quits or the time is up. */
static int browse_last_profile(struct top *top, struct error *err)
{
	browser_say(top->browser, "The target has exited, and this is its last profile; q quits");
	while (!top->has_quit && clock_monotonic() < run_end(&top->loop)) {
		struct pollfd signals = { .fd = top->signals, .events = POLLIN };
		enum browser_request request =
			wait_in_browser(top, &signals, 1, clock_timeout_ms(run_end(&top->loop)));

		notice_signal_and_exit(top);
		if ((request == BROWSER_RESET || request == BROWSER_RESUME) && show(top, err) < 0)
			return -1;
	}
	return 0;
}

static int sample(struct top *top, struct error *err)
{
	const struct top_options *options = top->options;
	uint64_t start = session_beginning(top->session);
	struct run *loop = &top->loop;

	loop->session = top->session;
	loop->signal_fd = top->signals;
	loop->command_fd = top->child.pidfd;
	loop->outlives_targets = top->child.pid != 0;
	loop->length_ns = options->duration_ns;
	loop->intervals_from = start;
	loop->interval_end =
		start + MIN(options->interval_ns, top->browser ? FIRST_SCREEN_NS : RUN_NEVER);
	loop->context = top;
	loop->wait = top->browser ? wait_while_sampling : NULL;
	loop->on_interval = on_interval;
	if (run_until_stopped(loop, err) < 0)
		return -1;
	notice_signal_and_exit(top);
	if (top->has_quit)
		return 0;
	if (session_collect(top->session, loop->profile, err) < 0)
		return -1;
	keep_interval(top);
	if (show(top, err) < 0)
		return -1;
	return top->browser && clock_monotonic() < run_end(loop) ? browse_last_profile(top, err)
								 : 0;
}

static void open_browser(struct top *top)
{
	struct error reason;

	if (!isatty(STDOUT_FILENO))
		return;
	top->browser = browser_create(&top->graph, &top->source, true, &reason);
	if (!top->browser) {
		log_note(&top->notices.log, "printing plain tables: %s", reason.message);
		return;
	}
	notices_hold(&top->notices);
	show(top, NULL);
}

static int start(struct top *top, struct top_options *options, char *const *argv, struct error *err)
{
	if (argv[0] && (isatty(STDOUT_FILENO) ? spawn_off_terminal(&top->child, argv, err)
					      : child_spawn(&top->child, argv, true, err)) < 0)
		return -1;
	if (argv[0] && !target_options_given(&options->target))
		target_options_follow_command(&options->target, top->child.pid, argv);
	/* The screens can show any function's source. */
	if (isatty(STDOUT_FILENO))
		options->session.session.symbols.detail = DETAIL_ALL;
	options->target.target.reads_owners = isatty(STDOUT_FILENO);
	options->source.debug_dirs = &options->session.debug_dirs;
	options->source.debuginfod = options->session.session.symbols.debuginfod;
	top->source = source_flags_options(&options->source);
	/* Each refresh drains, so the session's own timer need not. */
	options->session.session.drain_ns = 2 * options->interval_ns;
	top->signals = signals_open(err);
	if (top->signals < 0 ||
	    !(top->session = session_create(&options->session.session, &top->notices.log, err)))
		return -1;
	open_browser(top);
	return overhead_start_session(&top->overhead, top->session, options->max_overhead, err);
}

/* Returns the exit code. */
static int finish(struct top *top, struct error *err)
{
	const struct profile *last = top->shown ? top->shown : top->loop.profile;
	const struct run_summary summary =
		summary_gather(top->session, &top->options->session.session, &top->overhead, last);

	browser_destroy(TAKE_PTR(top->browser));
	if (summary.stats.taken)
		summary_print(&summary, top->notices.real);
	if (top->signal)
		child_end(&top->child, top->signal);
	if (top->child.exited)
		return top->child.exit_code;
	if (top->has_quit || summary.stats.taken)
		return EXIT_DONE;
	error_set(err, "no samples: %s", summary_explain_empty(&summary));
	return EXIT_NO_SAMPLES;
}

/* Returns an exit code. */
static int check(struct top_options *options, bool has_command, struct error *err)
{
	int code = session_flags_finish(&options->session, &options->target, has_command, err);

	if (code != EXIT_DONE)
		return code;
	if (options->cumulative && options->window_ns)
		return usage_error(err, "--window and --cumulative contradict each other");
	if (options->interval_ns < SHORTEST_INTERVAL_NS)
		return usage_error(err, "--interval must be 50ms or more");
	if (options->source.folders.len && !isatty(STDOUT_FILENO))
		return usage_error(err, "--source-dir needs a terminal, to show the source on");
	return source_flags_check(&options->source, err)
		       ?: target_options_resolve(&options->target, err);
}

static int run(const struct invocation *invocation, struct error *err)
{
	struct top_options *options = invocation->options;
	char *const *argv = invocation->operands.items;
	AUTO(top_deinit)
	struct top top = { options, .child = CHILD_NONE, .loop = RUN_INIT, .signals = -1 };
	int code = check(options, argv[0], err);

	if (code != EXIT_DONE)
		return code;
	graph_options_init(&top.graph);
	notices_init(&top.notices, invocation->log);
	top.history.window_ns = options->cumulative ? 0 : options->window_ns ?: DEFAULT_WINDOW_NS;
	top.loop.profile = profile_create();
	if (start(&top, options, argv, err) < 0)
		return EXIT_FAILED;
	escape_arm(&top.signals, top.child.pidfd);
	if (argv[0] && child_release(&top.child, argv[0], err) < 0)
		return top.child.exit_code;
	return sample(&top, err) < 0 ? EXIT_FAILED : finish(&top, err);
}

static void init(void *values)
{
	struct top_options *options = values;

	session_flags_init(&options->session);
	options->interval_ns = NS_PER_S;
	options->rows = 20;
}

static void deinit(void *values)
{
	struct top_options *options = values;

	target_options_deinit(&options->target);
	session_flags_deinit(&options->session);
	source_flags_deinit(&options->source);
}

#define AT(field) offsetof(struct top_options, field)

static const struct option table[] = {
	{ "duration", 'd', "TIME", option_duration, AT(duration_ns),
	  "Quit after this long: 30, 1.5, 500ms, 2m" },
	{ "delay", 'D', "TIME", option_delay, AT(session.session.delay_ns),
	  "Skip the warm-up; the unit is required, as in 5s" },
	{ "max-overhead", 0, "PERCENT", option_percent, AT(max_overhead),
	  "Lower the frequency to stay within this share of the machine's CPU time" },
	{ "interval", 0, "TIME", option_duration, AT(interval_ns),
	  "Refresh this often (default 1s)" },
	{ "window", 0, "TIME", option_duration, AT(window_ns),
	  "Show the samples of this much recent time (default 5s)" },
	{ "cumulative", 0, NULL, option_flag, AT(cumulative), "Show all samples since the start" },
	SOURCE_DIR_OPTION(AT(source)),
	{ "rows", 'n', "N", option_count, AT(rows),
	  "Functions in each table, when piped (default 20)" },
	FRAMES_OPTION(AT(frames)),
};

static const struct option_group group = OPTION_GROUP("View", table);
static const struct option_section sections[] = {
	{ &target_option_group, AT(target) },	 { &group, 0 },
	{ &sampling_option_group, AT(session) }, { &waiting_option_group, AT(session) },
	{ &naming_option_group, AT(session) },	 { &group_by_option_group, AT(session) },
};

const struct command command_top = {
	.name = "top",
	.operands = "[-- COMMAND...]",
	.summary = "Show the hot functions live, with callers, callees and a flame graph",
	.examples =
		"  sudo bpfflame top                          the whole machine; ? lists the keys\n"
		"  sudo bpfflame top -p 1234 --off-cpu        where a process waits\n"
		"  sudo bpfflame top -d 10 -n 5 > tables.txt  a plain table each second\n",
	.runs_command = true,
	.sections = sections,
	.section_count = ARRAY_SIZE(sections),
	.options_size = sizeof(struct top_options),
	.init = init,
	.deinit = deinit,
	.run = run,
};
