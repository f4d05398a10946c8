/* Docker and Podman, whose command lines are nearly the same. */
#include "experiment/place_backend.h"

#include <string.h>
#include <unistd.h>

static bool inspect(struct place *place, const char *reference, GError **error)
{
    g_autofree char *text = place_ask(place_words(place->engine->program, "image", "inspect", reference, NULL), error);
    json_auto_t *images = text != NULL ? json_loads(text, 0, NULL) : NULL;
    const json_t *image = json_array_get(images, 0);
    return text != NULL &&
           place_container_record(place, json_string_value(json_object_get(image, "Id")),
                                  json_string_value(json_array_get(json_object_get(image, "RepoDigests"), 0)), error);
}

static bool find_podman_image(struct place *place, bool may_pull, GError **error)
{
    return place_container_find(place, may_pull, inspect, error);
}

static bool find_docker_image(struct place *place, bool may_pull, GError **error)
{
    if (!place_container_find(place, may_pull, inspect, error))
        return false;
    g_autofree char *security = place_ask(place_words("docker", "info", "--format={{.SecurityOptions}}", NULL), NULL);
    place->is_rootless = security != NULL && strstr(security, "rootless") != NULL;
    return true;
}

/*
 * The host's name makes the trials' runs comparable. MPI and data loaders need more shared memory than the 64 MB that
 * they would get. The default filter of system calls lets perf_event_open pass only with the capability.
 */
static void add_common(GPtrArray *words, const struct place_job *job, const GPtrArray *mounts)
{
    place_add_list(words, (char *[]){(char *)job->place->engine->program, "run", "--rm", "--pull=never",
                                     "--entrypoint=env", "--security-opt=label=disable", NULL});
    if (!job->place->lacks_perfmon)
        place_add(words, "--cap-add=PERFMON");
    place_add(words, "--hostname=%s", g_get_host_name());
    place_add(words, "--shm-size=%ldm", sysconf(_SC_PHYS_PAGES) / 2 / (1024 * 1024 / sysconf(_SC_PAGESIZE)));
    place_add(words, "--workdir=%s", job->trial->directory);
    place_add_mounts(words, mounts);
    if (strcmp(job->place->request.gpus, "amd") == 0)
        place_add_list(words, (char *[]){"--device=/dev/kfd", "--device=/dev/dri", NULL});
}

static bool add_image(GPtrArray *words, const struct place_job *job)
{
    place_add_words(words, job->place->options);
    place_add(words, "--name=%s", job->name);
    place_add(words, "%s", job->place->request.image_id + strlen("sha256:"));
    return true;
}

/* The run's files must belong to the user, who is root within a rootless daemon's containers. */
static bool add_docker(const struct place_job *job, const GPtrArray *mounts, GPtrArray *words,
                       GError **error G_GNUC_UNUSED)
{
    struct stat device;
    add_common(words, job, mounts);
    place_add(words, "--init");
    if (!job->place->is_rootless) {
        place_add(words, "--user=%u:%u", getuid(), getgid());
        place_add(words, "--env=HOME=/tmp");
    }
    if (strcmp(job->place->request.gpus, "nvidia") == 0)
        place_add(words, "--gpus=all");
    if (strcmp(job->place->request.gpus, "amd") == 0 && stat("/dev/kfd", &device) == 0)
        place_add(words, "--group-add=%u", device.st_gid);
    return add_image(words, job);
}

static bool add_podman(const struct place_job *job, const GPtrArray *mounts, GPtrArray *words,
                       GError **error G_GNUC_UNUSED)
{
    add_common(words, job, mounts);
    if (geteuid() != 0)
        place_add(words, "--userns=keep-id");
    if (strcmp(job->place->request.gpus, "nvidia") == 0)
        place_add(words, "--device=nvidia.com/gpu=all");
    if (strcmp(job->place->request.gpus, "amd") == 0 && geteuid() != 0)
        place_add(words, "--group-add=keep-groups");
    return add_image(words, job);
}

static void remove_from_docker(const char *name)
{
    g_free(place_ask(place_words("docker", "rm", "--force", name, NULL), NULL));
}

static void remove_from_podman(const char *name)
{
    g_free(place_ask(place_words("podman", "rm", "--force", name, NULL), NULL));
}

const struct place_backend place_docker = {.name = "docker",
                                           .program = "docker",
                                           .has_daemon = true,
                                           .find_image = find_docker_image,
                                           .add_engine = add_docker,
                                           .run = place_container_run,
                                           .remove = remove_from_docker};

const struct place_backend place_podman = {.name = "podman",
                                           .program = "podman",
                                           .has_daemon = true,
                                           .find_image = find_podman_image,
                                           .add_engine = add_podman,
                                           .run = place_container_run,
                                           .remove = remove_from_podman};
