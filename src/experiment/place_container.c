/* What all container engines share: choosing one, pinning the image, and what a container sees. */
#include "experiment/files.h"
#include "experiment/place_backend.h"
#include "host/path.h"
#include "plan/image.h"

#include <stdlib.h>
#include <string.h>

static const char OWN_IMAGES[] = "localhost/sonde:";

/* A mount of these would hide the image's own programs and libraries. */
static const char SYSTEM_PATHS[] =
    "^/(usr|usr/local|usr/share|var|run)?$|^/(usr/(local/)?)?(s?bin|lib(32|64|exec)?)(/|$)|"
    "^/(etc|proc|sys)(/|$)|^/dev(?!/shm/)(/|$)";

const char *const place_gpu_variables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", NULL};

const char *place_gpu_vendor(const char *devices)
{
    return place_folder_has(devices, "nvidiactl") ? "nvidia" : place_folder_has(devices, "kfd") ? "amd" : "none";
}

char *place_cache_folder(const char *name, GError **error)
{
    g_autofree char *cache = image_cache_locate(error);
    char *folder = cache != NULL ? path_absolute(name, cache) : NULL;
    if (folder != NULL)
        g_mkdir_with_parents(folder, 0700);
    return folder;
}

static void add_path(GPtrArray *paths, const char *path, bool is_asked_for)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS) ||
        (!is_asked_for && g_regex_match_simple(SYSTEM_PATHS, path, G_REGEX_RAW, 0)))
        return;
    for (guint i = paths->len; i-- > 0;) {
        if (files_below(paths->pdata[i], path) != NULL)
            return;
        if (files_below(path, paths->pdata[i]) != NULL)
            g_ptr_array_remove_index(paths, i);
    }
    place_add(paths, "%s", path);
}

/* A symbolic link within a mounted folder leads nowhere unless its target is mounted too. */
static void add_with_target(GPtrArray *paths, const char *path, const char *directory, bool is_asked_for)
{
    g_autofree char *named = path_absolute(path, directory), *real = realpath(named, NULL);
    add_path(paths, named, is_asked_for);
    if (real != NULL)
        add_path(paths, real, false);
}

GPtrArray *place_container_mounts(const struct place_trial *trial, char **asked_for)
{
    GPtrArray *paths = place_words(NULL, NULL);
    g_autofree char *runs = g_path_get_dirname(trial->run);
    add_with_target(paths, trial->directory, NULL, false);
    add_with_target(paths, runs, NULL, false);
    for (char **path = trial->paths; path != NULL && *path != NULL; path++)
        add_with_target(paths, *path, trial->directory, false);
    for (char **word = trial->command; *word != NULL; word++) {
        g_autofree char *path = path_absolute(*word, trial->directory);
        if (strchr(*word, '/') != NULL && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            add_with_target(paths, path, NULL, false);
    }
    for (char **path = asked_for; path != NULL && *path != NULL; path++)
        add_with_target(paths, *path, NULL, true);
    return paths;
}

/* The option is a line of CSV. */
void place_add_mounts(GPtrArray *words, const GPtrArray *mounts)
{
    for (guint i = 0; i < mounts->len; i++) {
        g_auto(GStrv) parts = g_strsplit(mounts->pdata[i], "\"", 0);
        g_autofree char *path = g_strjoinv("\"\"", parts);
        const char *quote = strpbrk(path, ",\"\n") != NULL ? "\"" : "";
        place_add(words, "--mount=type=bind,%ssource=%s%s,%sdestination=%s%s", quote, path, quote, quote, path, quote);
    }
}

/*
 * Variables are set by `env` within the container, since engines split or evaluate the values of their own options.
 * sonde's cache is kept on the host, or each trial would wait anew while its libraries are planned.
 */
GPtrArray *place_container_words(const struct place_job *job, GError **error)
{
    const struct place *place = job->place;
    g_autofree char *cache = place_cache_folder("containers", error);
    if (cache == NULL)
        return NULL;
    g_autoptr(GPtrArray) mounts = place_container_mounts(job->trial, place->request.mounts);
    g_autoptr(GPtrArray) words = place_words(NULL, NULL);
    add_path(mounts, cache, true);
    if (!place->engine->add_engine(job, mounts, words, error))
        return NULL;
    place_add(words, "SONDE_CACHE_DIR=%s", cache);
    for (const char *const *name = place_gpu_variables; place->engine == place->backend && *name != NULL; name++) {
        if (g_getenv(*name) != NULL)
            place_add(words, "%s=%s", *name, g_getenv(*name));
    }
    place_add_list(words, job->trial->environment);
    place_add_sonde(words, job);
    return g_steal_pointer(&words);
}

bool place_container_run(struct place_job *job, GError **error)
{
    const struct place_backend *engine = job->place->engine;
    g_autoptr(GPtrArray) words = place_container_words(job, error);
    const struct place_process process = {.words = words, .has_helpers = engine->has_daemon};
    bool has_run = words != NULL && place_process_run(job, &process, error);
    if (engine->remove != NULL)
        engine->remove(job->name);
    return has_run;
}

/* An image of "localhost" was built here, and no registry has it. */
static bool pull(const struct place *place, const char *reference, GError **error)
{
    if (g_str_has_prefix(reference, "localhost/") || g_str_has_prefix(reference, "sha256:"))
        return false;
    g_printerr("sonde: pulling the image with %s\n", place->engine->program);
    g_clear_error(error);
    g_autofree char *said = place_ask(place_words(place->engine->program, "pull", "--quiet", reference, NULL), error);
    return said != NULL;
}

bool place_container_find(struct place *place, bool may_pull,
                          bool (*find)(struct place *place, const char *reference, GError **error), GError **error)
{
    struct place_request *request = &place->request;
    g_autofree char *id = g_strdup(request->image_id), *digest = g_strdup(request->image_digest);
    const char *references[] = {id, digest, request->image};
    g_autoptr(GError) why = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(references); i++) {
        const char *reference = references[i];
        if (reference == NULL || !g_ascii_isalnum(*reference))
            continue;
        g_clear_error(&why);
        if (!find(place, reference, &why) &&
            !(may_pull && pull(place, reference, &why) && find(place, reference, &why)))
            continue;
        if (digest != NULL && g_strcmp0(id, request->image_id) == 0) {
            g_free(request->image_digest);
            request->image_digest = g_steal_pointer(&digest);
        }
        return true;
    }
    g_autofree char *shown = place_last_words(request->image);
    return place_fail(error, "%s: %s can't find the image (%s); %s", shown, place->engine->program,
                      why != NULL ? why->message : "that is no image's name",
                      g_str_has_prefix(request->image, OWN_IMAGES)
                          ? "build it with packaging/containers/build in sonde's source"
                          : "name another with --image");
}

/* The first engine that has the image, else the first that is installed. */
static bool choose_engine(struct place *place, GError **error)
{
    static const struct place_backend *const engines[] = {&place_podman, &place_docker, &place_buildah};
    const char *image = place->request.image;
    if (g_str_has_suffix(image, ".sif") || strstr(image, "://") != NULL) {
        place->backend = place->engine = &place_apptainer;
        return place_apptainer.find_image(place, true, error);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
        g_autofree char *path = g_find_program_in_path(engines[i]->program);
        place->engine = engines[i];
        if (path != NULL && engines[i]->find_image(place, false, NULL)) {
            place->backend = engines[i];
            return true;
        }
        if (path != NULL && place->backend == NULL)
            place->backend = engines[i];
    }
    place->engine = place->backend;
    if (place->engine == NULL)
        return place_fail(
            error, "none of podman, docker and buildah is in PATH; install one, or give Apptainer's --image FILE.sif");
    return place->engine->find_image(place, true, error);
}

static char *ask_for_sonde(const struct place *place, GError **error)
{
    g_autofree char *name = place_new_name();
    char *answer = NULL;
    const struct place_job job = {.place = place, .trial = &(struct place_trial){.directory = "/"}, .name = name};
    g_autoptr(GPtrArray) words = place_words(NULL, NULL), mounts = place_words(NULL, NULL);
    if (place->engine->add_engine(&job, mounts, words, error)) {
        place_add_list(words, (char *[]){"sh", "-c", "echo; echo \"sonde: $(command -v sonde)\"", NULL});
        answer = place_ask(g_steal_pointer(&words), error);
    }
    if (place->engine->remove != NULL)
        place->engine->remove(name);
    return answer;
}

/* This also shows, before the first trial, that the engine starts a container with these options and GPUs. */
static bool find_sonde(struct place *place, GError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autofree char *shown = place_last_words(place->request.image), *answer = ask_for_sonde(place, &fault);
    /* Docker 20.10, which Debian 12 has, does not know the capability, and nor does Linux before 5.8. */
    place->lacks_perfmon = fault != NULL && strstr(fault->message, "PERFMON") != NULL;
    if (place->lacks_perfmon)
        answer = ask_for_sonde(place, error);
    else if (fault != NULL)
        g_propagate_error(error, g_steal_pointer(&fault));
    if (answer == NULL) {
        g_prefix_error(error, "%s: %s could not start a container: ", shown, place->engine->program);
        return false;
    }
    const char *found = g_strrstr(answer, "sonde: /");
    if (found == NULL)
        return place_fail(error,
                          "%s: the image has no sonde in its PATH; build on it with packaging/containers/build "
                          "--base IMAGE in sonde's source",
                          shown);
    found += strlen("sonde: ");
    place->sonde = g_strndup(found, strcspn(found, "\r\n"));
    return true;
}

bool place_container_open(struct place *place, GError **error)
{
    struct place_request *request = &place->request;
    if (request->gpus == NULL)
        request->gpus = g_strdup(place_gpu_vendor("/dev"));
    if (request->image == NULL && place->engine == &place_apptainer)
        return place_fail(
            error,
            "apptainer: name the image with --image FILE.sif; packaging/containers/build --sif FILE.sif makes one");
    if (request->image == NULL)
        request->image = g_strconcat(OWN_IMAGES, strcmp(request->gpus, "none") == 0 ? "cpu" : request->gpus, NULL);
    return (place->engine == NULL ? choose_engine(place, error) : place->engine->find_image(place, true, error)) &&
           find_sonde(place, error);
}

bool place_container_record(struct place *place, const char *id, const char *digest, GError **error)
{
    const char *hash = id != NULL && g_str_has_prefix(id, "sha256:") ? id + strlen("sha256:") : id;
    if (hash == NULL || strlen(hash) != 64 || strspn(hash, "0123456789abcdef") != 64)
        return place_fail(error, "it gave no id for it");
    char *full = g_strconcat("sha256:", hash, NULL);
    g_free(place->request.image_id);
    g_free(place->request.image_digest);
    place->request.image_id = full;
    place->request.image_digest = g_strdup(digest != NULL && *digest != '\0' ? digest : full);
    return true;
}
