/* `bpfflame agent` */
#include "agent/agent.h"

#include "base/clock.h"
#include "cli/command.h"
#include "cli/escape.h"
#include "cli/options/frames.h"
#include "cli/options/session.h"
#include "cli/options/store.h"
#include "cli/options/target.h"
#include "cli/signals.h"

#define DEFAULT_FREQUENCY 19
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (3600 * NS_PER_S)

struct agent_flags {
	struct agent_options agent;
	struct target_options target;
	struct session_flags session;
};

#define FIELD(name) offsetof(struct agent_options, name)

static const struct option agent_options[] = {
	{ "dir", 0, "DIR", option_string, FIELD(folder),
	  "The folder to store profiles in; required" },
	{ "interval", 0, "TIME", option_duration, FIELD(interval_ns),
	  "Write one file for each stretch of this length (default 10s)" },
	{ "keep", 0, "TIME", option_duration, FIELD(keep_ns),
	  "Remove profiles older than this (default 7d)" },
	{ "max-size", 0, "SIZE", option_size, FIELD(max_bytes),
	  "Remove the oldest profiles to stay within this (default 1G)" },
	{ "label", 0, "KEY=VALUE", option_label, FIELD(labels),
	  "Put this label on every sample; repeatable" },
	FRAMES_OPTION(FIELD(frames)),
	{ "max-overhead", 0, "PERCENT", option_percent, FIELD(max_overhead),
	  "Lower the frequency to stay within this share of the machine's CPU time (default 1)" },
	{ "max-memory", 0, "SIZE", option_size, FIELD(max_memory),
	  "Leave out detail to keep RSS plus BPF maps within this (default 128M, more past 16 CPUs)" },
	{ "metrics-file", 0, "FILE", option_string, FIELD(metrics_path),
	  "Write Prometheus metrics here after each interval" },
	{ "duration", 'd', "TIME", option_duration, FIELD(duration_ns),
	  "Stop after this long (default: at SIGINT or SIGTERM)" },
};

static int option_push_format(void *field, const char *text, struct error *err)
{
	int index = option_choose(text, PUSH_PROTOCOL_NAMES, err);

	if (index < 0)
		return -1;
	*(enum push_protocol *)field = PUSH_PROTOCOL_PYROSCOPE + index;
	return 0;
}

static const struct option push_options[] = {
	{ "push", 0, "URL", option_string, FIELD(push.url),
	  "Also send each profile to this server" },
	{ "push-format", 0, PUSH_PROTOCOL_NAMES, option_push_format, FIELD(push.protocol),
	  "Its protocol: Grafana Pyroscope's (default), or OpenTelemetry's over HTTP" },
	{ "push-tenant", 0, "ID", option_string, FIELD(push.tenant),
	  "The tenant, sent as X-Scope-OrgID" },
	{ "push-token-file", 0, "FILE", option_string, FIELD(push.token_file),
	  "A bearer token (default $" PUSH_TOKEN_VARIABLE ")" },
	{ "push-user", 0, "NAME", option_string, FIELD(push.user),
	  "The user, for basic authentication" },
	{ "push-password-file", 0, "FILE", option_string, FIELD(push.password_file),
	  "That user's password (default $" PUSH_PASSWORD_VARIABLE ")" },
	{ "push-ca-file", 0, "FILE", option_string, FIELD(push.ca_file),
	  "Verify the server against these certificates alone" },
	{ "push-timeout", 0, "TIME", option_duration, FIELD(push.timeout_ns),
	  "Stop waiting for the answer to a request after this long (default 30s)" },
	{ "push-parallel", 0, "N", option_count, FIELD(push.parallel),
	  "Have up to this many requests under way at once (default 16)" },
	{ "push-max-age", 0, "TIME", option_duration, FIELD(push.max_age_ns),
	  "Give up on a profile this old (default 1h, as Pyroscope does)" },
};

static const struct option_group agent_group = OPTION_GROUP("Agent", agent_options);
static const struct option_group push_group = OPTION_GROUP("Pushing", push_options);

static const struct option_section sections[] = {
	{ &agent_group, offsetof(struct agent_flags, agent) },
	{ &push_group, offsetof(struct agent_flags, agent) },
	{ &target_option_group, offsetof(struct agent_flags, target) },
	{ &sampling_option_group, offsetof(struct agent_flags, session) },
	{ &naming_option_group, offsetof(struct agent_flags, session) },
	{ &group_by_option_group, offsetof(struct agent_flags, session) },
};

static void init(void *options)
{
	struct agent_flags *flags = options;

	session_flags_init(&flags->session);
	flags->agent = (struct agent_options){
		.interval_ns = 10 * NS_PER_S,
		.keep_ns = NS_PER_S * 3600 * 24 * 7,
		.max_bytes = 1 << 30,
		.max_overhead = 1,
	};
}

static void deinit(void *options)
{
	struct agent_flags *flags = options;

	label_pairs_deinit(&flags->agent.labels);
	target_options_deinit(&flags->target);
	session_flags_deinit(&flags->session);
}

static int finish_agent_options(struct agent_options *options, struct error *err)
{
	if (!options->folder || !*options->folder)
		return usage_error(err, "the agent needs --dir DIR, a folder to store profiles in");
	if (options->interval_ns < SHORTEST_INTERVAL_NS ||
	    options->interval_ns > LONGEST_INTERVAL_NS)
		return usage_error(err, "--interval must be from 100ms to 1h");
	if (label_pairs_check_added(&options->labels, err) < 0 ||
	    push_options_check(&options->push, err) < 0)
		return EXIT_USAGE;
	options->push.timeout_ns = options->push.timeout_ns ?: 30 * NS_PER_S;
	options->push.parallel = options->push.parallel ?: 16;
	options->push.max_age_ns = options->push.max_age_ns ?: 3600 * NS_PER_S;
	return EXIT_DONE;
}

static int run(const struct invocation *invocation, struct error *err)
{
	struct agent_flags *flags = invocation->options;
	struct sampling_settings *sampling = &flags->session.session.sampling;
	AUTO_CLOSE int signals = -1;
	AUTO_PTR(agent) struct agent *agent = NULL;
	int code;

	sampling->frequency = sampling->frequency ?: DEFAULT_FREQUENCY;
	if ((code = finish_agent_options(&flags->agent, err)) ||
	    (code = session_flags_finish(&flags->session, &flags->target, false, err)) ||
	    (code = target_options_resolve(&flags->target, err)))
		return code;
	/* Stored profiles are in CPU time, and cycles per second vary with the clock speed. */
	if (sampling->mode == SAMPLING_EVENT && !sampling->event && !sampling->period)
		sampling->event = "cpu-clock";
	flags->target.target.reads_owners = flags->session.session.symbols.lines;
	signals = signals_open(err);
	if (signals < 0)
		return EXIT_FAILED;
	agent = agent_create(&flags->agent, &flags->session.session, invocation->log, err);
	if (!agent)
		return EXIT_FAILED;
	escape_arm(&signals, -1);
	return agent_run(agent, signals, err) == 0 ? EXIT_DONE : EXIT_FAILED;
}

const struct command command_agent = {
	.name = "agent",
	.summary = "Profile continuously into a folder, and optionally push to a server",
	.examples = "  sudo bpfflame agent --dir /var/lib/bpfflame\n"
		    "  bpfflame render /var/lib/bpfflame --since 03:10 --until 03:15 --label "
		    "container=api -o night.html\n",
	.sections = sections,
	.section_count = ARRAY_SIZE(sections),
	.options_size = sizeof(struct agent_flags),
	.init = init,
	.deinit = deinit,
	.run = run,
};
