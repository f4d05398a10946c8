/* Apptainer, by itself or within Slurm's jobs. An image is a file, and its digest is that file's hash. */
#include "experiment/place_backend.h"
#include "host/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool take_file(struct place *place, const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return place_fail(error, "%s: %s; give --image a SIF file, or an address such as docker://NAME", path,
                          g_strerror(errno));
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guchar block[65536];
    ssize_t length = fstat(fd, &place->image_status) == 0 && S_ISREG(place->image_status.st_mode) ? 1 : -1;
    while (length > 0 && (length = read(fd, block, sizeof block)) > 0)
        g_checksum_update(checksum, block, length);
    close(fd);
    if (length < 0)
        return place_fail(error, "%s: only a file that can be read has a digest; make one with `apptainer build`",
                          path);
    g_free(place->image_file);
    place->image_file = path_absolute(path, NULL);
    return place_container_record(place, g_checksum_get_string(checksum), NULL, error);
}

static char *kept_path(const char *id, GError **error)
{
    g_autofree char *folder = place_cache_folder("images", error);
    g_autofree char *name = g_strcanon(g_strdup(id), G_CSET_a_2_z G_CSET_DIGITS, '-');
    return folder != NULL ? g_strconcat(folder, "/", name, ".sif", NULL) : NULL;
}

/* An address is pulled once, into the cache, because its tag may move and a cluster's nodes may have no network. */
static bool pull(struct place *place, GError **error)
{
    g_autofree char *name = place_new_name(), *draft = kept_path(name, error);
    if (draft == NULL)
        return false;
    g_printerr("sonde: pulling the image with apptainer\n");
    g_autofree char *said = place_ask(place_words("apptainer", "pull", draft, place->request.image, NULL), error);
    bool is_there = said != NULL && take_file(place, draft, error);
    g_autofree char *kept = is_there ? kept_path(place->request.image_id, NULL) : NULL;
    if (kept != NULL && rename(draft, kept) == 0) {
        g_free(place->image_file);
        place->image_file = g_steal_pointer(&kept);
    } else if (!is_there) {
        g_prefix_error(error, "apptainer could not pull the image: ");
        unlink(draft);
    }
    return is_there;
}

static bool find_image(struct place *place, bool may_pull G_GNUC_UNUSED, GError **error)
{
    struct place_request *request = &place->request;
    g_autofree char *kept = request->image_id != NULL ? kept_path(request->image_id, NULL) : NULL;
    if (kept != NULL && take_file(place, kept, NULL))
        return true;
    if (g_regex_match_simple("^([a-z]+://|(docker|oci)-(daemon|archive):)", request->image, G_REGEX_RAW, 0))
        return pull(place, error);
    if (!take_file(place, request->image, error))
        return false;
    g_free(request->image);
    request->image = g_strdup(place->image_file);
    return true;
}

static bool is_unchanged(const struct place *place)
{
    const struct stat *then = &place->image_status;
    struct stat now;
    return stat(place->image_file, &now) == 0 && now.st_ino == then->st_ino && now.st_size == then->st_size &&
           now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static bool add_engine(const struct place_job *job, const GPtrArray *mounts, GPtrArray *words, GError **error)
{
    const struct place *place = job->place;
    if (!is_unchanged(place))
        return place_fail(error, "%s has changed since the experiment began", place->image_file);
    place_add_list(words, (char *[]){"apptainer", "--quiet", "exec", "--cleanenv", "--no-eval", "--no-home", NULL});
    place_add(words, "--pwd=%s", job->trial->directory);
    place_add_mounts(words, mounts);
    if (strcmp(place->request.gpus, "none") != 0)
        place_add(words, "%s", strcmp(place->request.gpus, "nvidia") == 0 ? "--nv" : "--rocm");
    if (place->backend == place->engine) /* else they are Slurm's */
        place_add_words(words, place->options);
    place_add_list(words, (char *[]){place->image_file, "env", NULL});
    return true;
}

const struct place_backend place_apptainer = {.name = "apptainer",
                                              .program = "apptainer",
                                              .find_image = find_image,
                                              .add_engine = add_engine,
                                              .run = place_container_run};
