#include "host/descriptor.h"

#include <errno.h>
#include <unistd.h>

bool descriptor_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, (const char *)bytes + done, size - done);
        if (count == 0)
            errno = ENOSPC;
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return false;
    }
    return true;
}
