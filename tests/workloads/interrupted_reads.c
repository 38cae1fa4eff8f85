/*
 * Preloaded into bpfflame. Now and then it pauses before a read of another process's memory, as
 * when the scheduler takes its CPU away between two reads.
 */
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define READS_BETWEEN_PAUSES 37
#define PAUSE_US 15000

ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
			 const struct iovec *remote, unsigned long remote_count,
			 unsigned long flags)
{
	static _Atomic unsigned reads;

	if (++reads % READS_BETWEEN_PAUSES == 0)
		usleep(PAUSE_US);
	return syscall(SYS_process_vm_readv, pid, local, local_count, remote, remote_count, flags);
}
