/* Choosing a place, and describing it. */
#include "experiment/place_backend.h"
#include "experiment/record.h"
#include "host/path.h"

#include <string.h>

static const struct place_backend *const backends[] = {&place_local,  &place_sbatch,    &place_srun,   &place_docker,
                                                       &place_podman, &place_apptainer, &place_buildah};

const char *const place_names[] = {"local",  "slurm",  "sbatch",    "srun",    "container",
                                   "docker", "podman", "apptainer", "buildah", NULL};

static const char *const vendors[] = {"nvidia", "amd", "none", NULL};

const struct place_backend *place_backend_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(backends); i++) {
        if (strcmp(backends[i]->name, name) == 0)
            return backends[i];
    }
    return strcmp(name, "slurm") == 0 ? &place_sbatch : NULL;
}

void place_add_options(GOptionContext *context, struct place_request *request)
{
    const GOptionEntry entries[] = {
        {"on", 0, 0, G_OPTION_ARG_FILENAME, (void *)&request->name,
         "Where to run: local, sbatch, srun, container, docker, podman, apptainer or buildah", "PLACE"},
        {"image", 0, 0, G_OPTION_ARG_FILENAME, (void *)&request->image,
         "The container's image (default: sonde's own for this host's GPUs)", "IMAGE"},
        {"gpus", 0, 0, G_OPTION_ARG_FILENAME, (void *)&request->gpus,
         "The GPUs to pass into the container: nvidia, amd or none (default: this host's)", "VENDOR"},
        {"mount", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&request->mounts,
         "Let the container see this folder too; repeatable", "PATH"},
        {"place-option", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&request->options,
         "Options for Slurm or the container engine, such as '--partition=debug'; repeatable", "OPTIONS"},
        {0}};
    g_option_context_add_main_entries(context, entries, NULL);
}

void place_request_clear(struct place_request *request)
{
    g_free(request->name);
    g_free(request->image);
    g_free(request->gpus);
    g_strfreev(request->options);
    g_strfreev(request->mounts);
    g_free(request->image_id);
    g_free(request->image_digest);
    *request = (struct place_request){0};
}

static void take_text(char **field, const json_t *description, const char *key)
{
    if (*field == NULL)
        *field = g_strdup(json_string_value(json_object_get(description, key)));
}

static void take_list(char ***field, const json_t *description, const char *key)
{
    const json_t *array = json_object_get(description, key);
    if (*field != NULL || json_array_size(array) == 0)
        return;
    *field = g_new0(char *, json_array_size(array) + 1);
    for (size_t i = 0; i < json_array_size(array); i++)
        (*field)[i] = g_strdup(json_string_value(json_array_get(array, i)) ?: "");
}

void place_request_from_json(struct place_request *request, const json_t *description)
{
    const char *name = json_string_value(json_object_get(description, "name"));
    const char *image = json_string_value(json_object_get(description, "image"));
    if (request->name == NULL && request->image == NULL) {
        take_text(&request->name, description, "name");
        take_text(&request->image, description, "image");
        take_text(&request->gpus, description, "gpus");
        take_list(&request->options, description, "options");
        take_list(&request->mounts, description, "mounts");
    }
    bool wants_default =
        request->image == NULL && (g_strcmp0(request->name, name) == 0 || g_strcmp0(request->name, "container") == 0);
    if (image != NULL && (wants_default || g_strcmp0(request->image, image) == 0)) {
        take_text(&request->image, description, "image");
        take_text(&request->image_id, description, "image_id");
        take_text(&request->image_digest, description, "image_digest");
    }
}

static bool G_GNUC_PRINTF(2, 3) refuse(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, format, arguments));
    va_end(arguments);
    return false;
}

static bool check_choice(const char *option, const char *value, const char *const *choices, GError **error)
{
    for (const char *const *choice = choices; *choice != NULL; choice++) {
        if (value == NULL || strcmp(*choice, value) == 0)
            return true;
    }
    g_autofree char *all = g_strjoinv(", ", (char **)choices), *shown = place_last_words(value);
    return refuse(error, "%s %s: choose among %s", option, shown, all);
}

static bool split_options(struct place *place, GError **error)
{
    for (char **text = place->request.options; text != NULL && *text != NULL; text++) {
        g_auto(GStrv) words = NULL;
        g_autofree char *shown = place_last_words(*text);
        if (!g_shell_parse_argv(*text, NULL, &words, NULL) || (place->options->len == 0 && words[0][0] != '-'))
            return refuse(error, "--place-option '%s': give options as on a command line, such as '--partition=debug'",
                          shown);
        place_add_list(place->options, words);
    }
    return true;
}

static bool resolve_mounts(struct place *place, GError **error)
{
    for (char **mount = place->request.mounts; mount != NULL && *mount != NULL; mount++) {
        g_autofree char *given = *mount, *shown = place_last_words(given);
        *mount = path_absolute(given, NULL);
        if (*given == '\0' || !g_file_test(*mount, G_FILE_TEST_EXISTS))
            return refuse(error, "--mount %s: there is no such folder; give one path, which is the same inside", shown);
    }
    return true;
}

/* Leaves the backend NULL for "container". */
static bool choose(struct place *place, GError **error)
{
    const struct place_request *request = &place->request;
    if (!check_choice("--on", request->name, place_names, error) ||
        !check_choice("--gpus", request->gpus, vendors, error))
        return false;
    place->backend = place_backend_find(request->name ?: request->image != NULL ? "container" : "local");
    if (place->backend == &place_local && request->image != NULL)
        return refuse(error, "--image: it needs a container; leave out --on local");
    if (place->backend == &place_local && request->options != NULL)
        return refuse(error, "--place-option: it is for Slurm or a container engine; name one with --on");
    if (request->image != NULL && (request->image[0] == '-' || request->image[0] == '\0'))
        return refuse(error, "--image: that is not the name of an image");
    if (place->backend == NULL || place->backend->find_image != NULL)
        place->engine = place->backend;
    else if (request->image != NULL)
        place->engine = &place_apptainer;
    else if (request->gpus != NULL || request->mounts != NULL)
        return refuse(error, "%s",
                      request->gpus != NULL
                          ? "--gpus: it is for containers; ask Slurm for GPUs with --place-option=--gpus=N"
                          : "--mount: it is for containers; add --on container");
    return true;
}

static bool check_installed(const struct place_backend *backend, GError **error)
{
    if (backend == NULL || backend->program == NULL)
        return true;
    g_autofree char *path = g_find_program_in_path(backend->program);
    return path != NULL ||
           place_fail(error,
                      "%s: no such command in PATH; install it, load its module, or choose another place with --on",
                      backend->program);
}

static bool find_sonde(struct place *place, GError **error)
{
    if (place->backend == NULL || place->engine != NULL)
        return place_container_open(place, error);
    return (place->sonde = g_file_read_link("/proc/self/exe", error)) != NULL;
}

struct place *place_open(const struct place_request *request, GError **error)
{
    struct place *place = g_new0(struct place, 1);
    place->options = place_words(NULL, NULL);
    place->request = (struct place_request){.name = g_strdup(request->name),
                                            .image = g_strdup(request->image),
                                            .gpus = g_strdup(request->gpus),
                                            .options = g_strdupv(request->options),
                                            .mounts = g_strdupv(request->mounts),
                                            .image_id = g_strdup(request->image_id),
                                            .image_digest = g_strdup(request->image_digest)};
    if (choose(place, error) && split_options(place, error) && resolve_mounts(place, error) &&
        check_installed(place->backend, error) && check_installed(place->engine, error) && find_sonde(place, error))
        return place;
    place_close(place);
    return NULL;
}

void place_close(struct place *place)
{
    if (place == NULL)
        return;
    place_request_clear(&place->request);
    g_ptr_array_unref(place->options);
    g_free(place->sonde);
    g_free(place->image_file);
    g_free(place);
}

json_t *place_request_json(const struct place_request *request)
{
    json_t *description = json_object();
    const char *const texts[][2] = {{"name", request->name},
                                    {"image", request->image},
                                    {"image_id", request->image_id},
                                    {"image_digest", request->image_digest},
                                    {"gpus", request->gpus}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (texts[i][1] != NULL)
            json_object_set_new(description, texts[i][0], record_text(texts[i][1]));
    }
    if (request->options != NULL)
        json_object_set_new(description, "options", record_words(request->options));
    if (request->mounts != NULL)
        json_object_set_new(description, "mounts", record_words(request->mounts));
    return description;
}

json_t *place_describe(const struct place *place)
{
    struct place_request request = place->request;
    request.name = (char *)place->backend->name;
    return place_request_json(&request);
}

bool place_has_image(const struct place *place)
{
    return place->engine != NULL;
}
