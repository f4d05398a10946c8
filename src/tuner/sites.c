/* Whether a routine of the program's may be tuned at all, and which backends may stand in for it. */
#include "tuner/sites.h"

#include "tuner/check.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

struct known_host {
    struct known_host *next;
    uintptr_t bias;
    bool is_described;
    struct host host;
};

static struct site *sites;
static struct known_host *hosts;

static const struct host *host_of(const struct tuned_function *function)
{
    uintptr_t entry = tuner.services.entry_of(function);
    struct known_host *known = hosts;
    while (known != NULL && known->bias != entry - function->rule.entry)
        known = known->next;
    if (known == NULL && (known = malloc(sizeof *known)) != NULL) {
        *known = (struct known_host){.next = hosts, .bias = entry - function->rule.entry};
        known->is_described = host_describe((const void *)entry, &known->host);
        hosts = known;
    }
    return known != NULL && known->is_described ? &known->host : NULL;
}

/* Returns what is wrong, or NULL. AXPY and its AXPY_CODE are from the same library as CODE, which may be NULL. */
static const char *check_conventions(const struct routine *routine, const void *code, const struct routine *axpy,
                                     const void *axpy_code)
{
    if (routine->level != LEVEL_LAPACK && axpy_code == NULL)
        return "the width of its integers can't be told without an axpy in it";
    if (routine->level == LEVEL_LAPACK ? !check_narrow_integers(routine, code)
                                       : !check_narrow_integers(axpy, axpy_code))
        return "it takes 64-bit integers";
    if (routine->flags & ROUTINE_RETURNS_ELEMENT && !check_complex_return(routine, code))
        return "it returns complex numbers in another way than gfortran";
    return NULL;
}

static const struct host *admit(const struct site *site)
{
    const struct host *host = host_of(site->function);
    if (host == NULL) {
        tuner_note("Calls to a BLAS or LAPACK are left alone: its file can't be read, or it came by dlmopen.");
        return NULL;
    }
    const struct tuned_function *beside = tuner.services.axpy_beside(site->function);
    struct routine axpy = {0};
    if (beside != NULL)
        routine_describe(beside->rule.element_bytes, &axpy);
    const char *why = check_conventions(&site->routine, site->function->code, &axpy, beside ? beside->code : NULL);
    if (why != NULL)
        tuner_note("Calls to %s are left alone: %s.", host->name, why);
    return why == NULL ? host : NULL;
}

struct site *site_find(const struct tuned_function *function)
{
    struct site *site = sites;
    while (site != NULL && site->function != function)
        site = site->next;
    if (site != NULL || (site = calloc(1, sizeof *site)) == NULL)
        return site;
    site->next = sites;
    site->function = function;
    routine_describe(function->rule.element_bytes, &site->routine);
    site->host = admit(site);
    return sites = site;
}

static bool passes(const struct site *site, const struct setting *setting, const void *code)
{
    struct routine axpy;
    routine_describe(0, &axpy);
    const char *why = check_conventions(&site->routine, code, &axpy, dlsym(setting->instance->handle, axpy.name));
    if (why != NULL)
        tuner_note("%s is not used for tuning: %s.", setting->backend->library.path, why);
    else if (!check_results(&site->routine, site->function->code, code))
        tuner_note("%s is not used for %s: its results differ from those of %s.", setting->backend->library.path,
                   site->routine.name, site->host->name);
    else
        return true;
    return false;
}

bool site_open(struct lane *lane, struct site *site, unsigned way)
{
    const struct setting *setting = way_setting(way);
    unsigned number = setting->instance_number;
    bool was_open = setting->instance->handle != NULL;
    if (site->is_refused[number] || !way_open(way))
        return false;
    if (!was_open)
        lane->thread.ready_ways = ALWAYS_READY; /* setting its threads may have changed this thread's OpenMP setting */
    if (lane->number >= setting->instance->lanes_max)
        return false;
    if (site->codes[number] != NULL)
        return true;
    const void *code = dlsym(setting->instance->handle, site->routine.name);
    way_enter(lane, way);
    bool is_sound = code != NULL && passes(site, setting, code);
    way_leave(lane, way);
    if (is_sound)
        STORE(site->codes[number], code);
    else
        STORE(site->is_refused[number], true);
    return is_sound;
}
