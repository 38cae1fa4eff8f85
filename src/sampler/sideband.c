#include "sampler/sideband.h"

#include <limits.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/writer.h"
#include "machine/checks.h"
#include "machine/perf.h"

enum {
	ALL_BUFFERS = 16 << 20,
	SMALLEST_BUFFER = 64 << 10,
	LARGEST_BUFFER = 512 << 10, /* what perf_event_mlock_kb allows by default */
	LARGEST_RECORD = PATH_MAX + 256,
	KERNEL_CODE_NAME_AT = 24, /* in a PERF_RECORD_KSYMBOL */
};

struct cpu_buffer {
	int fd;
	struct perf_event_mmap_page *page; /* the data follows it */
	uint64_t last_time;		   /* of the last record read */
};

struct pending_record {
	uint64_t time;
	size_t offset; /* in `bytes` */
};

struct sideband {
	int poller;
	size_t buffer_size;
	unsigned cpus;
	struct cpu_buffer *buffers;
	struct sideband_stats stats;
	uint64_t crowded_at; /* when a buffer was last found over an eighth full */
	/* One round's records. */
	struct writer bytes;
	ARRAY(struct pending_record) records;
};

struct sideband *sideband_create(unsigned cpus, struct error *err)
{
	struct sideband *sideband;
	int poller = epoll_create1(EPOLL_CLOEXEC);

	if (poller < 0) {
		error_errno(err, errno, "cannot watch for new mappings");
		return NULL;
	}
	sideband = xcalloc(1, sizeof(*sideband));
	sideband->poller = poller;
	sideband->cpus = cpus;
	sideband->buffers = xcalloc(cpus, sizeof(*sideband->buffers));
	sideband->buffer_size = LARGEST_BUFFER;
	while (sideband->buffer_size > SMALLEST_BUFFER &&
	       sideband->buffer_size * cpus > ALL_BUFFERS)
		sideband->buffer_size /= 2;
	return sideband;
}

static void close_cpu(struct sideband *sideband, struct cpu_buffer *buffer)
{
	if (!buffer->page)
		return;
	epoll_ctl(sideband->poller, EPOLL_CTL_DEL, buffer->fd, NULL);
	munmap(buffer->page, getpagesize() + sideband->buffer_size);
	close(buffer->fd);
	buffer->page = NULL;
}

void sideband_destroy(struct sideband *sideband)
{
	if (!sideband)
		return;
	for (unsigned cpu = 0; cpu < sideband->cpus; cpu++)
		close_cpu(sideband, &sideband->buffers[cpu]);
	close(sideband->poller);
	writer_deinit(&sideband->bytes);
	array_deinit(&sideband->records);
	free(sideband->buffers);
	free(sideband);
}

/* Every record then has its time, on the clock that bpf_ktime_get_ns() reads. */
void sideband_share_format(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_TIME;
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

int sideband_open_cpu(struct sideband *sideband, unsigned cpu, struct error *err)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.mmap = 1, /* mmap2 alone reports nothing */
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.ksymbol = 1,
		.watermark = 1,
		.wakeup_watermark = 1,
	};
	struct cpu_buffer *buffer = &sideband->buffers[cpu];
	AUTO_CLOSE int fd = -1;
	void *page;

	close_cpu(sideband, buffer);
	sideband_share_format(&attr);
	fd = perf_open(&attr, -1, (int)cpu, 0);
	if (fd < 0)
		return machine_explain_event(err, errno, &attr, "the event that reports mappings");
	page = mmap(NULL, getpagesize() + sideband->buffer_size, PROT_READ | PROT_WRITE, MAP_SHARED,
		    fd, 0);
	if (page == MAP_FAILED) {
		error_errno(err, errno, "cannot map a perf buffer");
		return error_hint(
			err,
			"raise kernel.perf_event_mlock_kb or the memory limit, or grant CAP_IPC_LOCK");
	}
	epoll_ctl(sideband->poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
	*buffer = (struct cpu_buffer){ .fd = take_fd(&fd), .page = page };
	return buffer->fd;
}

int sideband_fd(const struct sideband *sideband)
{
	return sideband->poller;
}

static void copy_out(const struct sideband *sideband, const struct cpu_buffer *buffer,
		     uint64_t position, void *to, size_t size)
{
	const char *data = (const char *)buffer->page + getpagesize();
	size_t offset = position % sideband->buffer_size;
	size_t before_wrap = MIN(size, sideband->buffer_size - offset);

	memcpy(to, data + offset, before_wrap);
	memcpy((char *)to + before_wrap, data, size - before_wrap);
}

/*
 * A record ends with its time, except one of kernel code. The kernel counts into that one's size
 * the time of every listener that it has told before, and leaves old bytes in the extra room.
 */
static uint64_t time_of(const struct perf_event_header *header, struct cursor record)
{
	size_t at = header->size - sizeof(uint64_t);

	if (header->type == PERF_RECORD_KSYMBOL) {
		cursor_seek(&record, KERNEL_CODE_NAME_AT);
		cursor_string(&record);
		at = record.at + -record.at % sizeof(uint64_t);
	}
	cursor_seek(&record, at);
	return cursor_u64(&record);
}

/*
 * Takes the records up to `until`, and leaves later ones for the next round: the cause of a later
 * one may be on a CPU that was read before it was written. Returns whether the buffer was full.
 * The kernel's own report of a loss comes only with the CPU's next record, which may be too late.
 */
static bool gather(struct sideband *sideband, struct cpu_buffer *buffer, uint64_t until)
{
	uint64_t head = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t start = buffer->page->data_tail, tail = start;

	while (tail < head) {
		struct pending_record record = { .offset = sideband->bytes.len };
		struct perf_event_header header;
		void *bytes;

		copy_out(sideband, buffer, tail, &header, sizeof(header));
		bytes = writer_reserve(&sideband->bytes, header.size);
		copy_out(sideband, buffer, tail, bytes, header.size);
		record.time = time_of(&header, cursor_over(bytes, header.size));
		if (record.time > until)
			break;
		sideband->bytes.len += header.size;
		array_push(&sideband->records, record);
		buffer->last_time = record.time;
		tail += header.size;
	}
	if (tail == start)
		return false;
	if (tail - start > sideband->buffer_size / 8)
		sideband->crowded_at = until;
	__atomic_store_n(&buffer->page->data_tail, tail, __ATOMIC_SEQ_CST);
	head = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
	return head - start > sideband->buffer_size - LARGEST_RECORD;
}

static void read_mapping(struct cursor *record, struct code_range *range)
{
	uint32_t major;

	range->start = cursor_u64(record);
	range->end = range->start + cursor_u64(record);
	range->offset = cursor_u64(record);
	major = cursor_u32(record);
	range->device = makedev(major, cursor_u32(record));
	range->inode = cursor_u64(record);
	range->inode_generation = cursor_u64(record);
	cursor_u64(record); /* protection and flags */
	range->path = cursor_string(record);
}

/* Returns whether the record is of interest. */
static bool read_process_change(const struct perf_event_header *header, struct cursor *record,
				struct process_change *change)
{
	change->pid = (pid_t)cursor_u32(record);
	if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT) {
		change->kind =
			header->type == PERF_RECORD_FORK ? PROCESS_FORKED : PROCESS_LEADER_EXITED;
		change->parent = (pid_t)cursor_u32(record);
		change->tid = (pid_t)cursor_u32(record);
		return change->tid == change->pid;
	}
	change->tid = (pid_t)cursor_u32(record);
	if (header->type == PERF_RECORD_COMM) {
		change->kind = PROCESS_EXECED;
		return header->misc & PERF_RECORD_MISC_COMM_EXEC;
	}
	change->kind = PROCESS_MAPPED;
	read_mapping(record, &change->range);
	return header->type == PERF_RECORD_MMAP2 && !record->failed;
}

static void deliver(struct sideband *sideband, const struct pending_record *pending,
		    const struct sideband_sink *sink)
{
	const char *bytes = sideband->bytes.data + pending->offset;
	struct process_change change = { .time = pending->time };
	struct kernel_code_change code = { .time = pending->time };
	struct perf_event_header header;
	struct cursor record;

	memcpy(&header, bytes, sizeof(header));
	record = cursor_over(bytes + sizeof(header), header.size - sizeof(header));
	switch (header.type) {
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		if (read_process_change(&header, &record, &change))
			sink->process(sink->context, &change);
		break;
	case PERF_RECORD_KSYMBOL:
		code.address = cursor_u64(&record);
		code.size = cursor_u32(&record);
		cursor_u16(&record); /* its type */
		code.removed = cursor_u16(&record) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
		code.name = cursor_string(&record);
		sink->kernel_code(sink->context, &code);
		break;
	case PERF_RECORD_LOST:
		cursor_u64(&record); /* the event's ID */
		sideband->stats.lost += cursor_u64(&record);
		break;
	case PERF_RECORD_THROTTLE:
		sideband->stats.throttles++;
		break;
	default:
		break;
	}
}

static int compare_records(const void *left, const void *right)
{
	const struct pending_record *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->offset, b->offset);
}

uint64_t sideband_read(struct sideband *sideband, const struct sideband_sink *sink)
{
	uint64_t until = clock_monotonic(), lost_from = UINT64_MAX, lost_to;

	sideband->bytes.len = 0;
	sideband->records.len = 0;
	for (unsigned cpu = 0; cpu < sideband->cpus; cpu++) {
		struct cpu_buffer *buffer = &sideband->buffers[cpu];

		if (buffer->page && gather(sideband, buffer, until))
			lost_from = MIN(lost_from, buffer->last_time);
	}
	lost_to = clock_monotonic();
	array_sort(&sideband->records, compare_records);
	array_for_each(record, &sideband->records) {
		if (record->time > lost_from) {
			sink->loss(sink->context, lost_from, lost_to);
			lost_from = UINT64_MAX;
		}
		deliver(sideband, record, sink);
	}
	if (lost_from != UINT64_MAX)
		sink->loss(sink->context, lost_from, lost_to);
	return until;
}

uint64_t sideband_crowded_at(const struct sideband *sideband)
{
	return sideband->crowded_at;
}

struct sideband_stats sideband_stats(const struct sideband *sideband)
{
	return sideband->stats;
}
