#include "agent/whole_file.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/writer.h"

static int write_partial(const struct whole_file *file, const void *data, size_t size)
{
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	AUTO_CLOSE int fd = openat(file->folder, file->partial, flags, file->mode);

	if (fd < 0 && errno == EEXIST && unlinkat(file->folder, file->partial, 0) == 0)
		fd = openat(file->folder, file->partial, flags, file->mode);
	if (fd < 0 || write_all(fd, data, size) < 0 || (file->durable && fdatasync(fd) < 0))
		return -1;
	return close(take_fd(&fd));
}

int whole_file_write(const struct whole_file *file, const void *data, size_t size)
{
	int failure;

	if (write_partial(file, data, size) == 0 &&
	    renameat(file->folder, file->partial, file->folder, file->name) == 0)
		return 0;
	failure = errno;
	unlinkat(file->folder, file->partial, 0);
	errno = failure;
	return -1;
}
