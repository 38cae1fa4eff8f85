#include "process/procfs.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

int procfs_check(struct error *err)
{
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	    strtol(self, NULL, 10) == getpid())
		return 0;
	return error_set(err, "/proc does not show this pid namespace; "
			      "run bpfflame under `unshare --mount-proc`");
}

int procfs_make_ours(struct error *err)
{
	/* As a slave, the new namespace passes no mount back to the one that it came from. */
	if (procfs_check(NULL) < 0 && unshare(CLONE_NEWNS) == 0 &&
	    mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0)
		mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
	return procfs_check(err);
}
