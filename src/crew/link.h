/*
 * A TCP connection between two tasks, over which parcels travel. Before the first, each end has proved that it knows a
 * secret, without telling it. A link is a descriptor, or -1.
 */
#ifndef SONDE_CREW_LINK_H
#define SONDE_CREW_LINK_H

#include "crew/parcel.h"

enum {
    DOOR_ADDRESSES_MAX = 16,
    DOOR_SECRET_BYTES = 32,
};

/* All that another task needs in order to connect. */
struct door {
    uint8_t secret[DOOR_SECRET_BYTES];
    char host[256];
    uint32_t addresses[DOOR_ADDRESSES_MAX]; /* IPv4; these and the port are in the network's order */
    uint32_t address_count;
    uint16_t port;
};

/* Returns a descriptor that is readable when a task knocks, or -1. */
int door_open(struct door *door);

/* These two give up if the other end is silent. The first does not wait for a knock. */
int link_admit(int listener, const struct door *door);
int link_connect(const struct door *door);

/* From now on a transfer fails that makes no progress for so long; with 0, only if the other host is gone. */
void link_set_patience(int link, int seconds);

bool link_send(int link, const GByteArray *parcel);

/* Replaces what PARCEL holds; on failure with nothing. */
bool link_receive(int link, GByteArray *parcel);

#endif
