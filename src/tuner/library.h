/* Libraries as files: telling their builds apart, finding them, and loading copies that the program can't meet. */
#ifndef SONDE_TUNER_LIBRARY_H
#define SONDE_TUNER_LIBRARY_H

#include "tuner/tuner.h"

struct library {
    char path[TUNING_PATH_BYTES];
    char build[TUNING_BUILD_BYTES];
    size_t bytes;
};

/* False if PATH is no ELF file for this machine. */
bool library_identify(const char *path, struct library *library);

/* The same for the module that holds ADDRESS, which then stays loaded for good. *HANDLE is for dlsym(). */
bool library_identify_loaded(const void *address, struct library *library, void **handle);

/* Looks for the file NAME in LD_LIBRARY_PATH, MKLROOT and the system's folders. */
bool library_find(const char *name, struct library *library);

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count);

/*
 * Loads copy number INSTANCE of LIBRARY, which shares no state or symbol with any other. It has a copy of libgomp
 * too, if it uses that, and it starts no threads. Returns NULL and sets *WHY if that can't be done.
 */
void *library_open_copy(const struct library *library, unsigned instance, const char **why);

/* Whether that copy has been written already, by any run. */
bool library_has_copy(const struct library *library, unsigned instance);

/* Whether the environment binds OpenMP's threads. A second runtime would then put its own on the same places. */
bool openmp_binds_threads(void);

/* Loads MKL's layers from the folder of LIBRARY. libmkl_rt would make all its symbols the program's. */
void *library_open_mkl(const struct library *library, const char **why);

/* The threads that a loaded copy starts from now on have all signals blocked, but for faults, and are its workers. */
bool workers_adopt(void *handle);

/* Keeps all workers off the core that the calling thread is on now. */
void workers_make_way(void);

/* In a forked child. */
void workers_forget(void);

#endif
