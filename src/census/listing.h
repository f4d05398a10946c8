/* Finding the runs in a spool, without opening any file in them. */
#ifndef SONDE_CENSUS_LISTING_H
#define SONDE_CENSUS_LISTING_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct spooled_run {
    char *name;
    uid_t owner;
    int64_t stamp;       /* changes whenever its files do; never 0 */
    const char *problem; /* why it must not be read, or NULL */
    bool is_closed;      /* to the user who is asking */
};

/* Of struct spooled_run, by owner and name. NULL, with errno set, if SPOOL_FD can't be listed. */
GArray *listing_read(int spool_fd);

#endif
