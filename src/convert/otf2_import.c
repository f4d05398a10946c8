/* Goes through an archive's files, one at a time, and says what is wrong with them. */
#include "convert/convert.h"
#include "convert/draft.h"
#include "convert/otf2_framing.h"
#include "convert/otf2_source.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    MAX_CRASHES = 8,
    NAME_BYTES = 300,
};

/* A place in a file of the archive. */
struct bookmark {
    char name[NAME_BYTES];
    volatile uint64_t record_count;
};

/* It is shared with the child, so that after libotf2 has crashed the next one can stop short of that record. */
struct import {
    const char *anchor;
    struct bookmark current, crashes[MAX_CRASHES];
    int crash_count;
};

struct archive {
    struct import *import;
    char *folder, *stem;
    OTF2_Reader *reader;
    uint64_t event_chunk_bytes, definition_chunk_bytes;
    OTF2_EvtReaderCallbacks *callbacks;
    uint64_t type_counts[RECORD_TYPE_COUNT];
    uint64_t record_count;
    char *first_fault;
    bool has_local_definitions;
    struct source source;
};

/* Says how many records of the file NAME may be read, and notes that this is about to happen. */
static struct framing begin_file(struct archive *archive, const char *name, bool has_events)
{
    struct import *import = archive->import;
    g_autofree char *path = g_build_filename(archive->folder, name, NULL);
    struct framing framing = has_events ? framing_check(path, archive->event_chunk_bytes, archive->type_counts)
                                        : framing_check(path, archive->definition_chunk_bytes, NULL);
    g_strlcpy(import->current.name, name, sizeof import->current.name);
    import->current.record_count = 0;
    for (const struct bookmark *crash = import->crashes; crash < import->crashes + import->crash_count; crash++) {
        if (strcmp(crash->name, import->current.name) == 0 && crash->record_count <= framing.record_count) {
            g_free(framing.fault);
            framing = (struct framing){crash->record_count,
                                       g_strdup_printf("is damaged after record %" PRIu64, crash->record_count)};
        }
    }
    otf2_take_error();
    return framing;
}

static void end_file(struct archive *archive, struct framing *framing, bool is_read)
{
    *archive->import->current.name = '\0';
    if (!is_read && !framing->fault)
        framing->fault = g_strdup_printf("is damaged (%s)", otf2_take_error() ?: "it has a bad record");
}

static char *location_file(const struct archive *archive, OTF2_LocationRef location, const char *suffix)
{
    return g_strdup_printf("%s/%" PRIu64 "%s", archive->stem, location, suffix);
}

/* They hold the location's clock offsets and the meaning of its references, which libotf2 applies to its events. */
static void read_local_definitions(struct archive *archive, OTF2_LocationRef location)
{
    g_autofree char *name = location_file(archive, location, ".def");
    struct framing framing = begin_file(archive, name, false);
    OTF2_DefReader *records = framing.record_count > 0 ? OTF2_Reader_GetDefReader(archive->reader, location) : NULL;
    uint64_t count;
    bool is_read = framing.record_count == 0 ||
                   (records && OTF2_Reader_ReadLocalDefinitions(archive->reader, records, framing.record_count,
                                                                &count) == OTF2_SUCCESS);
    if (records)
        OTF2_Reader_CloseDefReader(archive->reader, records);
    end_file(archive, &framing, is_read);
    if (framing.fault)
        importer_fault(archive->source.importer, true,
                       "%s %s, so the names, peers and times of its events may be wrong", name, framing.fault);
    g_free(framing.fault);
}

static bool read_records(struct archive *archive, OTF2_LocationRef location, uint64_t limit)
{
    OTF2_EvtReader *records = OTF2_Reader_GetEvtReader(archive->reader, location);
    if (!records)
        return false;
    uint64_t count = 0;
    OTF2_Reader_RegisterEvtCallbacks(archive->reader, records, archive->callbacks, &archive->source);
    OTF2_ErrorCode status = OTF2_Reader_ReadLocalEvents(archive->reader, records, limit, &count);
    OTF2_Reader_CloseEvtReader(archive->reader, records);
    archive->record_count += count;
    return status == OTF2_SUCCESS;
}

static void import_location(struct archive *archive, OTF2_LocationRef location)
{
    struct source *source = &archive->source;
    const struct otf2_location *defined = tally_find(&source->definitions.locations, location);
    g_autofree char *name = location_file(archive, location, ".evt");
    if (defined->type == OTF2_LOCATION_TYPE_METRIC) {
        struct framing framing = begin_file(archive, name, true);
        end_file(archive, &framing, true);
        if (framing.fault && defined->event_count > 0)
            importer_fault(source->importer, false, "%s %s; it holds only metrics", name, framing.fault);
        g_free(framing.fault);
        return;
    }
    importer_begin_thread(source->importer);
    source->thread = (struct source_thread){.file_operations = TALLY_OF(uint8_t)};
    if (archive->has_local_definitions)
        read_local_definitions(archive, location);
    struct framing framing = begin_file(archive, name, true);
    end_file(archive, &framing, framing.record_count == 0 || read_records(archive, location, framing.record_count));
    bool is_whole = !framing.fault || (defined->event_count == 0 && strcmp(framing.fault, "is missing") == 0);
    if (!is_whole && framing.record_count == 0)
        importer_fault(source->importer, true, "%s %s, so all its events are missing", name, framing.fault);
    else if (!is_whole)
        importer_fault(source->importer, true, "%s %s, so its later events are missing", name, framing.fault);
    if (!is_whole && !archive->first_fault)
        archive->first_fault = g_strconcat(name, " ", framing.fault, NULL);
    g_free(framing.fault);
    importer_end_thread(source->importer, is_whole);
    tally_clear(&source->thread.file_operations);
}

/* An archive need not have them, but then no location has. Score-P's always do. */
static bool has_local_definitions(const struct archive *archive)
{
    const struct tally *locations = &archive->source.definitions.locations;
    for (uint32_t i = 0; i < locations->count; i++) {
        g_autofree char *name = location_file(archive, locations->keys[i], ".def");
        g_autofree char *path = g_build_filename(archive->folder, name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return true;
    }
    return archive->source.dialect == DIALECT_SCORE_P;
}

/* Each of EZTrace's processes has a clock of its own, and so needs a file of its own. */
static bool starts_file(const struct source *source, guint index)
{
    struct source_process *const *processes = (struct source_process *const *)source->processes->pdata;
    return index == 0 || source->dialect == DIALECT_EZTRACE || processes[index]->host != processes[index - 1]->host;
}

static void import_processes(struct archive *archive)
{
    struct source *source = &archive->source;
    struct import_host_facts facts = {.has_own_clock = source->dialect == DIALECT_EZTRACE};
    for (guint i = 0; i < source->processes->len; i++)
        facts.file_count += starts_file(source, i);
    for (uint32_t i = 0; i < source->definitions.locations.count; i++)
        OTF2_Reader_SelectLocation(archive->reader, source->definitions.locations.keys[i]);
    OTF2_Reader_OpenDefFiles(archive->reader);
    OTF2_Reader_OpenEvtFiles(archive->reader);
    archive->has_local_definitions = has_local_definitions(archive);
    archive->callbacks = records_callbacks();
    for (guint i = 0; i < source->processes->len; i++) {
        struct source_process *process = source->processes->pdata[i];
        facts.name = layout_host_name(source, process);
        if (starts_file(source, i) && !importer_begin_host(source->importer, &facts))
            break;
        layout_begin_process(source, process);
        for (guint j = 0; j < process->locations->len; j++)
            import_location(archive, g_array_index(process->locations, OTF2_LocationRef, j));
        importer_end_process(source->importer);
    }
    OTF2_EvtReaderCallbacks_Delete(archive->callbacks);
}

/* Where the archive has no date, its anchor was written at the end. */
static int64_t find_start_unix_ns(const struct archive *archive)
{
    const struct otf2_definitions *definitions = &archive->source.definitions;
    struct stat status;
    if (definitions->start_unix_ns < INT64_MAX / 2)
        return (int64_t)definitions->start_unix_ns;
    uint64_t length_s = definitions->length_ticks / definitions->ticks_per_second;
    bool is_known = stat(archive->import->anchor, &status) == 0 && status.st_mtime < G_MAXUINT32 &&
                    status.st_mtime > 0 && (uint64_t)status.st_mtime > length_s;
    return is_known ? (status.st_mtime - (int64_t)length_s) * 1000000000 : 0;
}

/* FAULT is that of the global definitions, or NULL. */
static bool import_defined(struct archive *archive, const char *run, const char *fault, GError **error)
{
    struct source *source = &archive->source;
    char *creator = NULL;
    OTF2_Reader_GetCreator(archive->reader, &creator);
    source->dialect = dialect_find(&source->definitions, creator ? creator : "");
    const char *writer = source->dialect == DIALECT_EZTRACE ? "EZTrace"
                         : creator && *creator              ? creator
                                                            : "an unknown tool";
    g_autofree char *description = g_strdup_printf("%s, an OTF2 trace by %s", archive->import->anchor, writer);
    free(creator);
    bool has_clock = source->definitions.ticks_per_second > 0;
    if (!has_clock)
        source->definitions.ticks_per_second = 1000000000;
    source->importer = importer_new(
        run, &(struct import_origin){description, find_start_unix_ns(archive), source->dialect == DIALECT_OWN});
    if (fault)
        importer_fault(source->importer, true, "%s.def %s, so later definitions are missing", archive->stem, fault);
    if (!has_clock)
        importer_fault(source->importer, true, "the clock's resolution is not defined, and is taken to be 1 ns");
    dialect_find_program(source);
    layout_find(source);
    regions_prepare(source);
    import_processes(archive);
    dialect_tell_limits(source, archive->reader, archive->type_counts);
    regions_release(source);
    layout_release(source);
    if (!importer_finish(source->importer, error))
        return false;
    if (archive->record_count == 0)
        return convert_refuse(archive->import->anchor, error, "it has no events that can be read%s%s",
                              archive->first_fault ? ": " : "", archive->first_fault ?: "");
    return true;
}

static bool import_archive(struct archive *archive, const char *run, GError **error)
{
    const char *anchor = archive->import->anchor;
    OTF2_FileSubstrate substrate = OTF2_SUBSTRATE_UNDEFINED;
    OTF2_Compression compression = OTF2_COMPRESSION_UNDEFINED;
    OTF2_Reader_GetFileSubstrate(archive->reader, &substrate);
    OTF2_Reader_GetCompression(archive->reader, &compression);
    if (substrate != OTF2_SUBSTRATE_POSIX || compression != OTF2_COMPRESSION_NONE)
        return convert_refuse(anchor, error,
                              "only archives of plain, uncompressed files can be read, and no SIONlib containers");
    OTF2_Reader_GetChunkSize(archive->reader, &archive->event_chunk_bytes, &archive->definition_chunk_bytes);
    if (MIN(archive->event_chunk_bytes, archive->definition_chunk_bytes) < OTF2_CHUNK_SIZE_MIN ||
        MAX(archive->event_chunk_bytes, archive->definition_chunk_bytes) > OTF2_CHUNK_SIZE_MAX)
        return convert_refuse(anchor, error, "the anchor file is damaged: its chunk sizes are impossible");
    OTF2_Reader_SetSerialCollectiveCallbacks(archive->reader);

    struct otf2_definitions *definitions = &archive->source.definitions;
    g_autofree char *name = g_strconcat(archive->stem, ".def", NULL);
    struct framing framing = begin_file(archive, name, false);
    end_file(archive, &framing,
             otf2_definitions_read(definitions, archive->reader, framing.record_count, archive->source.progress));
    bool is_imported = definitions->locations.count > 0
                           ? import_defined(archive, run, framing.fault, error)
                           : convert_refuse(anchor, error, "no events can be found, because %s %s", name,
                                            framing.fault ?: "defines no location");
    g_free(framing.fault);
    otf2_definitions_release(definitions);
    return is_imported;
}

static bool make_run(void *data, const char *run, GError **error)
{
    struct import *import = data;
    if (mkdir(run, 0777) != 0)
        return convert_refuse("cannot create the run", error, "%s", g_strerror(errno));
    otf2_catch_errors();
    struct archive archive = {.import = import, .source.progress = &import->current.record_count};
    archive.reader = framing_anchor_is_sound(import->anchor) ? OTF2_Reader_Open(import->anchor) : NULL;
    if (!archive.reader)
        return convert_refuse(import->anchor, error, "it is damaged, or is no anchor file of OTF2 %d or earlier (%s)",
                              OTF2_VERSION_MAJOR, otf2_take_error() ?: "its properties make no sense");
    archive.folder = g_path_get_dirname(import->anchor);
    archive.stem = g_path_get_basename(import->anchor);
    archive.stem[strlen(archive.stem) - strlen(ANCHOR_SUFFIX)] = '\0';
    bool is_made = import_archive(&archive, run, error);
    OTF2_Reader_Close(archive.reader);
    g_free(archive.folder);
    g_free(archive.stem);
    g_free(archive.first_fault);
    return is_made;
}

static bool is_anchor(const char *path)
{
    return g_str_has_suffix(path, ANCHOR_SUFFIX) && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static char *find_anchor(const char *path, GError **error)
{
    if (is_anchor(path))
        return g_strdup(path);
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    if (!entries) {
        int cause = access(path, R_OK) == 0 ? ENOTDIR : errno; /* GLib does not keep errno */
        convert_refuse(path, error, "%s",
                       cause == ENOTDIR ? "it is no OTF2 anchor file, whose name ends in " ANCHOR_SUFFIX
                                        : g_strerror(cause));
        return NULL;
    }
    g_autofree char *anchor = NULL;
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *candidate = g_build_filename(path, name, NULL);
        if (is_anchor(candidate) && anchor) {
            convert_refuse(path, error, "it holds several traces; name one, such as %s", anchor);
            return NULL;
        }
        if (is_anchor(candidate))
            anchor = g_steal_pointer(&candidate);
    }
    if (!anchor)
        convert_refuse(path, error, "it holds no OTF2 anchor file (*" ANCHOR_SUFFIX ")");
    return g_steal_pointer(&anchor);
}

bool convert_import_otf2(const char *path, const char *run, GError **error)
{
    g_autofree char *anchor = find_anchor(path, error);
    if (!anchor)
        return false;
    struct import *import = mmap(NULL, sizeof *import, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (import == MAP_FAILED)
        return convert_refuse(path, error, "%s", g_strerror(errno));
    import->anchor = anchor;
    GError *failure = NULL;
    while (!draft_make_one(run, make_run, import, &failure) && failure->code == DRAFT_ERROR_CRASHED &&
           *import->current.name && import->crash_count < MAX_CRASHES) {
        import->crashes[import->crash_count++] = import->current;
        *import->current.name = '\0';
        g_clear_error(&failure);
    }
    bool is_imported = !failure;
    if (failure && failure->code == DRAFT_ERROR_CRASHED)
        g_prefix_error(&failure, "%s: %s is damaged, and ", anchor,
                       *import->current.name ? import->current.name : "it");
    if (failure)
        g_propagate_error(error, failure);
    munmap(import, sizeof *import);
    return is_imported;
}
