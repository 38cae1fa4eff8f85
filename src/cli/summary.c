#include "cli/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/heap_summary.h"
#include "cli/lock_table.h"
#include "runtime/table.h"

enum {
	/* Shares, in percent, from which a fault is worth a line. */
	NOTABLE_UNNAMED = 5,
	NOTABLE_TRUNCATED = 2,
	HIGH_OVERHEAD = 5,
	MOST_UNNAMED_LINES = 3,
	MOST_TABLE_ROWS = 20,
};

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Never rounds up to 100% what is not all. */
static double share_rounded_down(uint64_t part, uint64_t whole)
{
	return (double)(uint64_t)(percent(part, whole) * 10) / 10;
}

void summary_show_progress(const struct session_stats *stats, uint64_t length_ns)
{
	AUTO(writer_deinit) struct writer line = { 0 };

	writer_printf(&line, "bpfflame: sampling, %" PRIu64 " s",
		      (stats->elapsed_ns + NS_PER_S / 2) / NS_PER_S);
	if (length_ns)
		writer_printf(&line, " of %s", units_duration(length_ns).text);
	writer_printf(&line, ", %s samples", units_count(stats->taken).text);
	if (session_stats_lost(stats))
		writer_printf(&line, ", %s lost", units_count(session_stats_lost(stats)).text);
	writer_string(&line, "; Ctrl-C ends it");
	console_progress(writer_text(&line));
}

struct run_summary summary_gather(struct session *session, const struct session_options *options,
				  const struct overhead *overhead, const struct profile *profile)
{
	return (struct run_summary){
		.options = options,
		.overhead = overhead,
		.findings = session_findings(session),
		.stats = session_stats(session),
		.event = profile_string(profile, profile->info.event),
		.lacks_pmu = session_lacks_pmu(session),
	};
}

static void print_totals(const struct run_summary *run, const struct log *log)
{
	const struct session_stats *stats = &run->stats;
	uint64_t cost = stats->user_ns + stats->system_ns + stats->bpf_ns;
	uint64_t start_cost = run->overhead->start_cost_ns + stats->loading_ns;
	double overhead = percent(cost - MIN(start_cost, cost), stats->elapsed_ns * stats->cpus);
	char rate[32] = "", share[64] = "";

	if (stats->frequency)
		snprintf(rate, sizeof(rate), " at %" PRIu64 " Hz", stats->frequency);
	log_note(log, "%s samples of %s%s%s in %s: %.1f%% whole stacks, %s lost",
		 units_count(stats->taken).text, run->event,
		 run->lacks_pmu ? " (there is no PMU)" : "", rate,
		 units_duration(stats->elapsed_ns).text,
		 share_rounded_down(stats->whole, stats->taken),
		 units_count(session_stats_lost(stats)).text);
	/* Naming has a fixed cost, which as a share says nothing of a short run. */
	if (stats->elapsed_ns >= NS_PER_S)
		snprintf(share, sizeof(share), " (%.2f%% of the machine's)", overhead);
	log_note(log, "overhead: %s of CPU time%s, %s of it in BPF; %s of memory",
		 units_duration(cost).text, share, units_duration(stats->bpf_ns).text,
		 units_size(stats->peak_rss_bytes).text);
	if (overhead > HIGH_OVERHEAD && stats->elapsed_ns > 5 * NS_PER_S &&
	    run->overhead->governor.limit <= 0)
		log_warning(log, "the overhead was above %d%%; %s", HIGH_OVERHEAD,
			    stats->frequency ? "lower -F, or set --max-overhead"
					     : "narrow the target");
}

static const char *truncation_fix(enum unwind_outcome outcome, enum unwind_method method)
{
	switch (outcome) {
	case UNWIND_CHAIN_END:
		return method == UNWIND_METHOD_FP
			       ? "the code has no frame pointers; use --unwind auto"
			       : "some code has neither unwind tables nor frame pointers";
	case UNWIND_MAX_DEPTH:
		return "they are deeper than the limit (--max-depth)";
	case UNWIND_SNAPSHOT_END:
		return "they are larger than the part that is copied to user space";
	case UNWIND_RING_FULL:
		return "they came faster than they could be unwound; raise --ring-size";
	case UNWIND_RING_BUSY:
		return "too many CPUs sent stacks at the same instant; lower -F, or use -e cpu-clock";
	case UNWIND_UNSAVED_REGISTERS:
		return "they were taken as the kernel was entered or left, which -e cpu-clock avoids";
	case UNWIND_UNKNOWN_CODE:
		return "their code was unmapped too soon, or their process is outside this pid namespace";
	case UNWIND_TABLES_LATE:
		return "their files could not be read and analysed in time; is a disk or mount slow?";
	case UNWIND_FILE_UNREADABLE:
		return "they reach code whose file was gone, changed or unreadable";
	case UNWIND_UNREADABLE:
		return "their memory could not be read";
	case UNWIND_BAD_FRAME:
		return "some code's unwind tables are wrong, or return addresses were being changed, as by a tracer's return probe or a garbage collector";
	default:
		return "some code's unwind tables are wrong or beyond what can be followed";
	}
}

static void note_truncated(const struct run_summary *run, uint64_t amount, const char *cause,
			   const struct log *log)
{
	double share = percent(amount, run->findings->total);

	if (share >= NOTABLE_TRUNCATED)
		log_note(log, "%.0f%% of %s [truncated]: %s", share,
			 run->findings->counts_time ? "the time is in stacks that are"
						    : "stacks are",
			 cause);
}

static void print_truncation(const struct run_summary *run, const struct log *log)
{
	uint64_t explained = 0;

	for (enum runtime_id id = RUNTIME_NONE + 1; id < RUNTIME_COUNT; id++) {
		const char *cause = runtime_by_id(id)->why_stacks_end;

		if (cause) {
			note_truncated(run, run->findings->chain_ends[id], cause, log);
			explained += run->findings->chain_ends[id];
		}
	}
	for (enum unwind_outcome outcome = UNWIND_CHAIN_END; outcome < UNWIND_OUTCOME_COUNT;
	     outcome++) {
		uint64_t amount = run->findings->outcomes[outcome];

		if (outcome == UNWIND_CHAIN_END)
			amount -= explained;
		note_truncated(run, amount, truncation_fix(outcome, run->options->sampling.unwind),
			       log);
	}
}

static void print_runtimes(const struct run_summary *run, const struct log *log)
{
	AUTO(writer_deinit) struct writer titles = { 0 };

	for (enum runtime_id id = RUNTIME_NONE + 1; id < RUNTIME_COUNT; id++) {
		if (run->findings->named_runtimes & RUNTIME_BIT(id))
			writer_printf(&titles, "%s%s", titles.len ? ", " : "",
				      runtime_by_id(id)->title);
	}
	if (titles.len)
		log_note(log, "found and shown by name: %s", writer_text(&titles));
}

static void print_losses(const struct session_stats *stats, const struct log *log)
{
	uint64_t no_room = stats->lost[LOSS_COUNTS_FULL] + stats->lost[LOSS_STACKS_FULL];

	if (no_room)
		log_warning(log, "%s samples are [lost] for lack of room; raise --map-entries",
			    units_count(no_room).text);
	if (stats->lost[LOSS_QUEUE_FULL])
		log_warning(
			log,
			"%s samples are [lost] because they came faster than they could be named; lower the rate, use --no-inline, or raise --map-entries",
			units_count(stats->lost[LOSS_QUEUE_FULL]).text);
	if (stats->hits_missed)
		log_note(
			log,
			"the kernel skipped %s hits, by any task, that came while their CPU was busy with BPF",
			units_count(stats->hits_missed).text);
	if (stats->throttles)
		log_warning(log,
			    "the kernel throttled sampling %s time%s, so samples are missing; "
			    "lower -F or raise -c",
			    units_count(stats->throttles).text, stats->throttles == 1 ? "" : "s");
	if (stats->mapping_records_lost)
		log_warning(log,
			    "%s reports of new mappings were lost, so some frames have no names",
			    units_count(stats->mapping_records_lost).text);
	if (stats->tasks_not_followed)
		log_warning(
			log,
			"there were too many tasks to follow, and some are missing; narrow the target");
}

static void print_unnamed(const struct run_summary *run, const struct log *log)
{
	AUTO_ARRAY unnamed_list list = { 0 };

	findings_list_unnamed(run->findings, &list);
	for (size_t i = 0; i < MIN(list.len, MOST_UNNAMED_LINES); i++) {
		double share = percent(list.items[i].amount, run->findings->total);

		if (share >= NOTABLE_UNNAMED)
			log_note(log, "%.0f%% of %s no names in %s: %s", share,
				 run->findings->counts_time ? "the time has" : "samples have",
				 list.items[i].place, list.items[i].fix);
	}
}

static void write_duration_row(struct writer *out, const struct duration_row *row, bool latency)
{
	AUTO(writer_deinit) struct writer name = { 0 };

	text_write_clean(&name, row->name, strlen(row->name));
	writer_printf(out, "%-22s", writer_text(&name));
	if (latency)
		writer_printf(out, " %8u", row->pid);
	writer_printf(out, " %12s %11s %11s", units_count(row->count).text,
		      units_duration(row->total_ns).text,
		      units_duration(row->total_ns / MAX(row->count, 1)).text);
	if (latency)
		writer_printf(out, " %11s", units_duration(row->p99_ns).text);
	writer_printf(out, " %11s\n", units_duration(row->longest_ns).text);
}

static void print_durations(const struct run_summary *run, const struct log *log)
{
	AUTO(writer_deinit) struct writer out = { 0 };
	AUTO_ARRAY duration_list rows = { 0 };
	bool latency = run->options->sampling.mode == SAMPLING_RUNQ;
	size_t shown;

	findings_list_durations(run->findings, &rows);
	if (!rows.len || log->level < LOG_LEVEL_NOTE)
		return;
	shown = log->level >= LOG_LEVEL_DEBUG ? rows.len : MIN(rows.len, MOST_TABLE_ROWS);
	if (latency)
		writer_printf(&out, "%-22s %8s %12s %11s %11s %11s %11s\n", "process", "pid",
			      "count", "total", "mean", "p99", "max");
	else
		writer_printf(&out, "%-22s %12s %11s %11s %11s\n", "system call", "count", "total",
			      "mean", "max");
	for (size_t i = 0; i < shown; i++)
		write_duration_row(&out, &rows.items[i], latency);
	if (shown < rows.len)
		writer_printf(&out, "and %zu more, which -v shows\n", rows.len - shown);
	write_all(STDERR_FILENO, out.data, out.len);
}

void summary_print_memory(const struct run_summary *run, const struct log *log)
{
	heap_summary_print(&run->stats.heap, run->options->sampling.mode == SAMPLING_HEAP,
			   run->stats.elapsed_ns, log);
}

void summary_print(const struct run_summary *run, const struct log *log)
{
	print_durations(run, log);
	lock_table_print(&run->findings->locks, log);
	print_totals(run, log);
	if (sampling_counts_memory(run->options->sampling.mode))
		summary_print_memory(run, log);
	print_runtimes(run, log);
	print_losses(&run->stats, log);
	print_truncation(run, log);
	print_unnamed(run, log);
}

const char *summary_explain_empty(const struct run_summary *run)
{
	const struct sampling_settings *sampling = &run->options->sampling;
	const struct session_stats *stats = &run->stats;

	if (!stats->elapsed_ns)
		return "the run ended within the delay";
	if (sampling->min_block_ns || sampling->block_states)
		return "no wait matched --min-block and --state";
	if (sampling->mode == SAMPLING_LOCKS)
		return "no thread of the target slept on a lock; --off-cpu --wakers shows other waits";
	if (sampling_counts_memory(sampling->mode))
		return stats->heap.calls && sampling->period != 1
			       ? "too little was allocated to be sampled; -c 1 takes every block"
			       : "the target allocated nothing";
	if (sampling->mode != SAMPLING_EVENT)
		return "no thread matched the target and did that";
	if (stats->frequency && stats->elapsed_ns * stats->frequency < 3 * NS_PER_S)
		return "the run was too short for this frequency; raise -F";
	if (sampling->event && !strstr(sampling->event, "clock") &&
	    !strstr(sampling->event, "cycles"))
		return stats->frequency || sampling->period > 1
			       ? "that event was too rare to be sampled; -c 1 takes every one"
			       : "the target never caused that event";
	if (run->options->target->comms.len)
		return "no process with that name ran on a CPU; `ps -e` shows the names";
	return "the target was not running on a CPU; --off-cpu shows where it waits";
}
