#include "sampler/perf.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags)
{
	struct perf_event_attr sized = *attr;

	sized.size = sizeof(sized);
	return (int)syscall(SYS_perf_event_open, &sized, pid, cpu, -1,
			    flags | PERF_FLAG_FD_CLOEXEC);
}

bool perf_is_denial(int code)
{
	return code == EACCES || code == EPERM;
}

bool perf_is_unsupported(int code)
{
	return code == ENOENT || code == EOPNOTSUPP || code == EINVAL || code == ENODEV ||
	       code == ENXIO;
}

static int hint_at_privileges(struct error *err)
{
	int64_t level;

	if (geteuid() == 0)
		return error_hint(err, "in a container, add CAP_PERFMON and allow perf_event_open");
	error_hint(err, "run as root or with CAP_PERFMON");
	if (file_read_number("/proc/sys/kernel/perf_event_paranoid", &level))
		error_hint(err, "kernel.perf_event_paranoid is %" PRId64, level);
	return -1;
}

int perf_error(struct error *err, int code, const struct perf_event_attr *attr, const char *name)
{
	int64_t limit;

	error_errno(err, code, "cannot open the event %s", name);
	if (perf_is_denial(code))
		return hint_at_privileges(err);
	if (code == EINVAL && attr->freq &&
	    file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", &limit) &&
	    attr->sample_freq > (uint64_t)limit)
		return error_hint(
			err, "lower -F to %" PRId64 ", or raise kernel.perf_event_max_sample_rate",
			limit);
	if (code == EMFILE)
		return error_hint(err, "raise the limit with ulimit -n");
	if (code == ENOSYS)
		return error_hint(err, "this kernel or sandbox has no perf events");
	if (code == EBUSY)
		return error_hint(err, "another program holds its PMU for itself");
	return -1;
}
