/*
 * Tasks of a crew that work in step, on what can't be cut into jobs. Each is linked to the leader, which is member 0.
 * When a link fails the squad is broken for good: transfers do nothing, and the leader begins again alone.
 *
 * A process is in at most one squad. One that is alone may pass NULL where only a number or a truth is returned.
 */
#ifndef SONDE_CREW_SQUAD_H
#define SONDE_CREW_SQUAD_H

#include "crew/crew.h"
#include "crew/parcel.h"

enum {
    SQUAD_MEMBERS_MAX = 64,
    SQUAD_LEADER = 0,
};

struct squad;

enum squad_need {
    SQUAD_NOT_NEEDED,
    SQUAD_IF_IT_PAYS,
    SQUAD_IN_ANY_CASE,
};

/* For the leader of CREW, at once: tells the other tasks whether to come, and lets them in from now on. */
void squad_invite(struct crew *crew, enum squad_need need);

/* For those: waits until the leader needs this task, and returns NULL if it does not. */
struct squad *squad_join(struct crew *crew);

/*
 * For the leader: the squad, or NULL if there is none. The first time that the work has room for MOST > 1 members, it
 * waits a little for tasks that have yet to come, and chooses among them.
 */
struct squad *squad_muster(guint most);

/* Ends this process's part, and lets go all tasks that it leads. */
void squad_leave(void);

/* This member has done so many units. */
void squad_note_work(struct squad *squad, int64_t units);

struct squad_summary {
    guint size; /* 0 if there has been no squad */
    int64_t own_units;
    const char *fault; /* NULL if it has not broken */
};

struct squad_summary squad_summarise(void);

guint squad_size(const struct squad *squad);
guint squad_own_number(const struct squad *squad);
guint squad_cores(const struct squad *squad, guint member);

/* Whether it is to go on even where the leader would be quicker alone. */
bool squad_is_forced(const struct squad *squad);

/* Only the first FAULT is kept, and not copied. On any thread. */
void squad_break(struct squad *squad, const char *fault);
bool squad_is_broken(struct squad *squad);

/* Each member has two links to the leader, for two threads. On the first, the leader does not wait for ever. */
enum squad_line {
    SQUAD_MAIN_LINE,
    SQUAD_SIDE_LINE,
    SQUAD_LINE_COUNT,
};

/* Between the leader and another. Sending empties PARCEL, and so does failing to receive. */
bool squad_send(struct squad *squad, guint member, enum squad_line line, GByteArray *parcel);
bool squad_receive(struct squad *squad, guint member, enum squad_line line, GByteArray *parcel);

/* On the main line: all get the leader's PARCEL. */
bool squad_broadcast(struct squad *squad, GByteArray *parcel);

/* Likewise for its BYTES. On failure they stay as they are. */
bool squad_share(struct squad *squad, void *bytes, size_t size);

static inline bool squad_leads(const struct squad *squad)
{
    return !squad || squad_own_number(squad) == SQUAD_LEADER;
}

/* On the leader; there are none on the others. */
#define FOR_EACH_FOLLOWER(member, squad) \
    for (guint member = 1; squad_leads(squad) && (member) < squad_size(squad); (member)++)

#endif
