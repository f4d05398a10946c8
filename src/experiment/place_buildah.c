/* buildah with chroot isolation, which needs no container runtime. A container is made first, and then run. */
#include "experiment/place_backend.h"

#include <string.h>

static bool inspect(struct place *place, const char *reference, GError **error)
{
    const char *name = g_str_has_prefix(reference, "sha256:") ? reference + strlen("sha256:") : reference;
    g_autofree char *text = place_ask(place_words("buildah", "inspect", "--type=image", name, NULL), error);
    json_auto_t *image = text != NULL ? json_loads(text, 0, NULL) : NULL;
    return text != NULL && place_container_record(place, json_string_value(json_object_get(image, "FromImageID")),
                                                  json_string_value(json_object_get(image, "FromImageDigest")), error);
}

static bool find_image(struct place *place, bool may_pull, GError **error)
{
    return place_container_find(place, may_pull, inspect, error);
}

/* A chroot has the host's /dev, which is all that AMD's GPUs need. */
static bool add_engine(const struct place_job *job, const GPtrArray *mounts, GPtrArray *words, GError **error)
{
    const struct place_request *request = &job->place->request;
    if (strcmp(request->gpus, "nvidia") == 0)
        return place_fail(error, "a chroot lacks NVIDIA's driver; use another engine, or --gpus none");
    place_add_list(words, (char *[]){"buildah", "run", "--isolation=chroot", NULL});
    place_add(words, "--workingdir=%s", job->trial->directory);
    for (guint i = 0; i < mounts->len; i++) {
        const char *path = mounts->pdata[i];
        if (strchr(path, ':') != NULL)
            return place_fail(error, "%s: buildah can't mount a path with a colon; rename it", path);
        place_add(words, "--volume=%s:%s", path, path);
    }
    place_add_words(words, job->place->options);
    place_add_list(words, (char *[]){"--", (char *)job->name, "env", NULL});

    GPtrArray *from = place_words("buildah", "from", "--quiet", "--pull=never", NULL);
    place_add(from, "--name=%s", job->name);
    place_add(from, "%s", request->image_id + strlen("sha256:"));
    g_autofree char *made = place_ask(from, error);
    return made != NULL;
}

static void remove_container(const char *name)
{
    g_free(place_ask(place_words("buildah", "rm", name, NULL), NULL));
}

const struct place_backend place_buildah = {.name = "buildah",
                                            .program = "buildah",
                                            .find_image = find_image,
                                            .add_engine = add_engine,
                                            .run = place_container_run,
                                            .remove = remove_container};
