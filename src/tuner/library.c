#include "tuner/library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_FOLDERS "/usr/local/lib:/usr/lib/" MACHINE_FOLDER ":/usr/lib64:/usr/lib"

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3) + 1;
    return hash;
}

/* Of the build ID, or 0 if this segment of notes has none. */
static uint64_t hash_build_id(int fd, const Elf64_Phdr *segment)
{
    uint32_t words[256];
    ssize_t bytes =
        pread(fd, words, segment->p_filesz < sizeof words ? segment->p_filesz : sizeof words, (off_t)segment->p_offset);
    for (size_t at = 0, count = bytes > 0 ? (size_t)bytes / 4 : 0; at + 3 < count;) {
        size_t start = at + 3 + ((size_t)words[at] + 3) / 4, end = start + ((size_t)words[at + 1] + 3) / 4;
        if (words[at + 2] == NT_GNU_BUILD_ID && end <= count)
            return hash_bytes(0, words + start, words[at + 1]);
        at = end;
    }
    return 0;
}

static bool read_identity(int fd, struct library *library)
{
    Elf64_Ehdr header;
    struct stat status;
    if (fstat(fd, &status) != 0 || pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != MACHINE_ELF)
        return false;
    uint64_t hash = 0;
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        /* The loader would map a truncated file, and die of SIGBUS. */
        if (pread(fd, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) != sizeof segment ||
            segment.p_offset > (uint64_t)status.st_size || segment.p_filesz > status.st_size - segment.p_offset)
            return false;
        if (segment.p_type == PT_NOTE && hash == 0)
            hash = hash_build_id(fd, &segment);
    }
    if (hash == 0)
        hash = hash_bytes((uint64_t)status.st_size, &status.st_mtime, sizeof status.st_mtime);
    snprintf(library->build, sizeof library->build, "%016" PRIx64, hash);
    library->bytes = (size_t)status.st_size;
    return true;
}

bool library_identify(const char *path, struct library *library)
{
    char *resolved = realpath(path, NULL);
    bool fits =
        resolved != NULL && snprintf(library->path, sizeof library->path, "%s", resolved) < (int)sizeof library->path;
    free(resolved);
    int fd = fits ? open(library->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return false;
    bool is_library = read_identity(fd, library);
    close(fd);
    return is_library;
}

bool library_identify_loaded(const void *address, struct library *library, void **handle)
{
    Dl_info info;
    struct link_map *map = NULL;
    if (dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) == 0 || map == NULL)
        return false;
    bool is_program = map->l_name[0] == '\0';
    *handle = dlopen(is_program ? NULL : map->l_name, RTLD_LAZY | RTLD_NOLOAD);
    /* In another namespace of dlmopen, the name leads elsewhere or nowhere. */
    struct link_map *opened = NULL;
    return *handle != NULL && dlinfo(*handle, RTLD_DI_LINKMAP, (void *)&opened) == 0 && opened == map &&
           library_identify(is_program ? "/proc/self/exe" : map->l_name, library);
}

static bool find_in(const char *folders, const char *below, const char *name, struct library *library)
{
    while (folders != NULL && *folders != '\0') {
        char path[TUNING_PATH_BYTES];
        int length = (int)strcspn(folders, ":");
        if (*folders == '/' &&
            snprintf(path, sizeof path, "%.*s%s/%s", length, folders, below, name) < (int)sizeof path &&
            library_identify(path, library))
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

bool library_find(const char *name, struct library *library)
{
    return find_in(getenv("LD_LIBRARY_PATH"), "", name, library) || find_in(getenv("MKLROOT"), "/lib", name, library) ||
           find_in(getenv("MKLROOT"), "/lib/intel64", name, library) || find_in(SYSTEM_FOLDERS, "", name, library);
}
