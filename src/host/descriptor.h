/* Writing to a file descriptor. */
#ifndef SONDE_HOST_DESCRIPTOR_H
#define SONDE_HOST_DESCRIPTOR_H

#include <stdbool.h>
#include <stddef.h>

/* Goes on after a short or interrupted write. False, with errno set, if not all could be written. */
bool descriptor_write_all(int fd, const void *bytes, size_t size);

#endif
