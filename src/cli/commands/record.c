/* bpfflame record: sample, and write the profile. */
#include <signal.h>

#include "base/atomic_file.h"
#include "base/clock.h"
#include "cli/child.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/escape.h"
#include "cli/options/session.h"
#include "cli/options/target.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/stats_file.h"
#include "cli/summary.h"
#include "session/run.h"

struct record_options {
	struct target_options target;
	struct session_flags flags;
	struct output_options output;
	uint64_t duration_ns;
	double max_overhead;
	const char *stats_path;
};

struct recording {
	struct record_options *options;
	const struct log *log;
	char *const *command; /* NULL for none */
	struct outputs *outputs;
	struct atomic_file *stats_file;
	struct child child;
	int signals;
	int signal; /* that ended the run, or 0 */
	struct session *session;
	struct profile *profile;
	struct overhead overhead;
};

#define AT(field) offsetof(struct record_options, field)

static const struct option length_options[] = {
	{ "duration", 'd', "TIME", option_duration, AT(duration_ns),
	  "How long to sample: 30, 1.5, 500ms, 2m (default: until Ctrl-C or the target's exit)" },
	{ "delay", 'D', "TIME", option_delay, AT(flags.session.delay_ns),
	  "Skip the warm-up; needs a unit, as in 5s" },
	{ "max-overhead", 0, "PERCENT", option_percent, AT(max_overhead),
	  "Lower the frequency to stay within this share of the machine's CPU time" },
	{ NULL, 'U', NULL, option_flag, AT(flags.session.sampling.user_only),
	  "The same as --user-only" },
	{ NULL, 'K', NULL, option_flag, AT(flags.session.sampling.kernel_only),
	  "The same as --kernel-only" },
};

static const struct option stats_options[] = {
	{ "stats", 0, "FILE", option_string, AT(stats_path),
	  "Write the run's counts, losses and cost as JSON" },
};

static const struct option_group length_group = OPTION_GROUP("Sampling", length_options);
static const struct option_group stats_group = OPTION_GROUP("Output", stats_options);

static void recording_deinit(struct recording *run)
{
	child_deinit(&run->child);
	session_destroy(run->session);
	profile_destroy(run->profile);
	atomic_file_destroy(run->stats_file);
	outputs_destroy(run->outputs);
	cleanup_close(&run->signals);
}

/* Finds every fault that can be found before sampling. Returns an exit code. */
static int check(struct recording *run, const struct invocation *invocation, struct error *err)
{
	struct record_options *options = run->options;
	const struct sampling_settings *sampling = &options->flags.session.sampling;
	int code = session_flags_finish(&options->flags, &options->target, run->command, err);

	if (code != EXIT_DONE)
		return code;
	if (options->max_overhead > 0 && (sampling->period || (sampling->mode != SAMPLING_EVENT &&
							       sampling->mode != SAMPLING_WALL)))
		return usage_error(err, "--max-overhead needs sampling by frequency");
	code = target_options_resolve(&options->target, err);
	if (code == EXIT_DONE)
		code = outputs_create(&run->outputs, &options->output, "svg", invocation, err);
	if (code != EXIT_DONE || !options->stats_path)
		return code;
	run->stats_file = atomic_file_open(options->stats_path, err);
	if (!run->stats_file)
		return EXIT_FAILED;
	if (atomic_file_is_stdout(run->stats_file) && outputs_use_stdout(run->outputs))
		return usage_error(err,
				   "the profile and --stats cannot both go to standard output");
	/* Standard error and a FIFO may take both, one after the other. */
	if (atomic_file_stream(run->stats_file) < 0 &&
	    outputs_collide(run->outputs, run->stats_file))
		return usage_error(err, "--stats would replace the profile in %s",
				   options->stats_path);
	return EXIT_DONE;
}

static int start(struct recording *run, struct error *err)
{
	struct record_options *options = run->options;
	struct session_options *session = &options->flags.session;

	if (run->command &&
	    child_spawn(&run->child, run->command, outputs_use_stdout(run->outputs), err) < 0)
		return -1;
	if (run->command && !target_options_given(&options->target))
		target_options_follow_command(&options->target, run->child.pid, run->command);
	run->signals = signals_open(err);
	if (run->signals < 0)
		return -1;
	if (run->command && options->target.target.from_exec)
		session->command = run->command[0];
	session->one_profile = true;
	session->length_ns = options->duration_ns;
	session->timeline = outputs_keep_timeline(run->outputs);
	session->label_threads = session->timeline;
	session->label_cgroups = session->timeline;
	session->symbols.detail = outputs_detail(run->outputs);
	options->target.target.reads_owners = session->symbols.detail == DETAIL_ALL;
	session->drop_pids = !outputs_keep_labels(run->outputs);
	session->measures_maps = options->stats_path;
	run->session = session_create(session, run->log, err);
	if (!run->session)
		return -1;
	return overhead_start_session(&run->overhead, run->session, options->max_overhead, err);
}

static void show_progress(const struct recording *run)
{
	if (run->log->level >= LOG_LEVEL_NOTE && !run->command && console_shows_progress()) {
		struct session_stats stats = session_stats(run->session);

		summary_show_progress(&stats, run->options->duration_ns);
	}
}

static enum run_step on_collect(void *context, struct error *err)
{
	struct recording *run = context;

	show_progress(run);
	return overhead_govern(&run->overhead, run->session, run->log, err) < 0 ? RUN_FAIL
										: RUN_GO_ON;
}

static int sample(struct recording *run, struct error *err)
{
	const struct record_options *options = run->options;
	struct run loop = RUN_INIT;
	int result;

	loop.session = run->session;
	loop.profile = run->profile;
	loop.signal_fd = run->signals;
	loop.command_fd = run->child.pidfd;
	loop.length_ns = options->duration_ns;
	loop.context = run;
	loop.on_collect = on_collect;
	show_progress(run);
	result = run_until_stopped(&loop, err);
	run->signal = signals_read(run->signals);
	return result;
}

/* Returns 0 or -1, having written all that it could. */
static int write_results(struct recording *run, bool *empty, struct error *err)
{
	bool sampled = run->profile->samples.len;
	struct run_summary summary;
	int result;

	overhead_choose_value(&run->overhead, run->profile);
	result = outputs_write(run->outputs, run->profile, err);
	summary = summary_gather(run->session, &run->options->flags.session, &run->overhead,
				 run->profile);
	if (run->stats_file) {
		stats_file_write(atomic_file_writer(run->stats_file), &summary.stats,
				 summary.event);
		result |= atomic_file_commit(run->stats_file, result < 0 ? NULL : err);
	}
	*empty = !run->profile->samples.len;
	if (result < 0)
		return -1;
	if (sampled)
		summary_print(&summary, run->log);
	else if (sampling_counts_memory(summary.options->sampling.mode))
		summary_print_memory(&summary, run->log);
	if (*empty)
		console_print("no samples: %s", sampled ? "--include and --exclude left none"
							: summary_explain_empty(&summary));
	return 0;
}

static int run_record(const struct invocation *invocation, struct error *err)
{
	AUTO(recording_deinit)
	struct recording run = {
		.options = invocation->options,
		.log = invocation->log,
		.command = invocation->operands.count ? invocation->operands.items : NULL,
		.child = CHILD_NONE,
		.signals = -1,
		.profile = profile_create(),
	};
	int code = check(&run, invocation, err), failed;
	bool empty, cut_short;

	if (code != EXIT_DONE)
		return code;
	if (start(&run, err) < 0)
		return EXIT_FAILED;
	escape_arm(&run.signals, run.child.pidfd);
	if (run.command && child_release(&run.child, run.command[0], err) < 0)
		return run.child.exit_code;
	failed = sample(&run, err);
	console_progress(NULL);
	/* A command that -d cuts short has not failed. */
	cut_short = run.command && !run.signal && !child_poll(&run.child);
	child_end(&run.child, run.signal ?: SIGTERM);
	failed |= session_collect(run.session, run.profile, failed ? NULL : err);
	if (write_results(&run, &empty, failed ? NULL : err) < 0 || failed)
		return EXIT_FAILED;
	if (run.command && !cut_short)
		return run.child.exit_code;
	return empty ? EXIT_NO_SAMPLES : EXIT_DONE;
}

static void init_options(void *values)
{
	struct record_options *options = values;

	session_flags_init(&options->flags);
	output_options_init(&options->output);
}

static void deinit_options(void *values)
{
	struct record_options *options = values;

	target_options_deinit(&options->target);
	session_flags_deinit(&options->flags);
	output_options_deinit(&options->output);
}

static const struct option_section sections[] = {
	{ &target_option_group, AT(target) },
	{ &length_group, 0 },
	{ &sampling_option_group, AT(flags) },
	{ &waiting_option_group, AT(flags) },
	{ &memory_option_group, AT(flags) },
	{ &naming_option_group, AT(flags) },
	{ &output_option_group, AT(output) },
	{ &group_by_option_group, AT(flags) },
	{ &stats_group, 0 },
	{ &graph_option_group, AT(output.graph) },
};

const struct command command_record = {
	.name = "record",
	.operands = "[-- COMMAND...]",
	.summary = "Profile the machine, some processes or a command, and write the result",
	.examples = "  sudo bpfflame -F 99 -d 30 > out.svg\n"
		    "  sudo bpfflame -o build.html -- make -j8\n"
		    "  sudo bpfflame --off-cpu -p 1234 -d 10 -f\n",
	.runs_command = true,
	.sections = sections,
	.section_count = ARRAY_SIZE(sections),
	.options_size = sizeof(struct record_options),
	.init = init_options,
	.deinit = deinit_options,
	.run = run_record,
};
