/*
 * Preloaded into bpfflame. Once $HANG_FILE exists, a read of the memory of $HUNG_PID never returns,
 * as when the page that it needs is on a hung mount.
 */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
			 const struct iovec *remote, unsigned long remote_count,
			 unsigned long flags)
{
	const char *hung_pid = getenv("HUNG_PID"), *hang_file = getenv("HANG_FILE");

	while (hung_pid && hang_file && pid == strtol(hung_pid, NULL, 10) &&
	       access(hang_file, F_OK) == 0)
		pause();
	return syscall(SYS_process_vm_readv, pid, local, local_count, remote, remote_count, flags);
}
