/* Finds the files. supplies_copies.c copies them. */
#include "experiment/supplies.h"

#include "experiment/files.h"
#include "experiment/opened.h"
#include "experiment/record.h"
#include "host/child.h"
#include "render/words.h"

#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

enum {
    KEPT_INPUT_BYTES_MAX = 256 << 20,
    KEPT_NAMED_BYTES_MAX = 64 << 20,
};

/* What may stand round a file's name within a word: in a script, after an option, in a list of folders. */
#define SEPARATORS " \t\n;|&<>()'\"=:,"

struct gathering {
    struct description *description;
    struct experiment *experiment;
    const struct supply_rules *rules;
    struct recipe *recipe;
    GError *error;
};

/* A file as a description mentions it. */
struct mention {
    char *name, *path; /* the path is where the description puts it */
    bool is_input, is_relative;
    bool is_near;  /* within the description's folder */
    bool is_given; /* by a path that is not the original's */
};

static void mention_clear(struct mention *mention)
{
    g_free(mention->name);
    g_free(mention->path);
}

/* Its name is the same wherever the description and the user's paths lie. */
static struct mention mention_of(const struct gathering *gathering, const char *text, bool is_input)
{
    const struct description *description = gathering->description;
    const struct experiment *original = gathering->rules->original;
    struct mention mention = {.path = files_absolute(description->base, text),
                              .is_input = is_input,
                              .is_relative = *text != '/' && !g_str_has_prefix(text, "~/")};
    const char *near = files_below(description->base, mention.path);
    mention.is_near = near || mention.is_relative;
    for (guint i = 0; !mention.is_relative && !mention.name && i < description->paths->len; i++) {
        const struct named_text *path = description->paths->pdata[i];
        const char *rest = files_below(path->text, mention.path);
        if (!rest)
            continue;
        mention.name = g_strdup_printf("{%s}%s%s", path->name, *rest ? "/" : "", rest);
        mention.is_given = original && g_strcmp0(named_texts_get(original->settings, path->name),
                                                 named_texts_get(gathering->experiment->settings, path->name)) != 0;
    }
    if (!mention.name)
        mention.name = mention.is_relative ? files_clean_path(text) : g_strdup(near && *near ? near : mention.path);
    return mention;
}

static bool is_there(const char *path)
{
    return path && (g_file_test(path, G_FILE_TEST_IS_REGULAR) || g_file_test(path, G_FILE_TEST_IS_DIR));
}

/* A link could make a stranger's folder take in any of this user's files. */
static char *copy_in(const struct experiment *original, const struct experiment_file *recorded)
{
    g_autofree char *copy = recorded && recorded->is_kept ? supplies_kept_path(original->folder, recorded->name) : NULL;
    return is_there(copy) && files_really_below(original->folder, copy) && !files_has_link(copy)
               ? g_steal_pointer(&copy)
               : NULL;
}

/* A named folder is linked, so a trial finds what that holds and no copy. */
static char *within_linked_folder(const struct gathering *gathering, const char *name)
{
    const GPtrArray *needs = gathering->recipe->needs;
    for (guint i = 0; i < needs->len; i++) {
        const struct need *need = needs->pdata[i];
        const char *rest = need->order == 1 ? files_below(need->target, name) : NULL;
        const struct experiment_file *folder = rest ? experiment_find_file(gathering->experiment, need->name) : NULL;
        if (folder && !folder->is_opened)
            return g_build_filename(folder->path, rest, NULL);
    }
    return NULL;
}

/* A reproduction takes data from the original's copies, and programs as they are built here. */
static char *locate(const struct gathering *gathering, const struct mention *mention, bool *is_copy)
{
    const struct experiment *original = gathering->rules->original;
    *is_copy = false;
    if (!original || mention->is_given)
        return is_there(mention->path) ? g_strdup(mention->path) : NULL;
    const struct experiment_file *recorded = experiment_find_file(original, mention->name);
    g_autofree char *linked = recorded ? within_linked_folder(gathering, mention->name) : NULL;
    if (linked)
        return is_there(linked) ? g_steal_pointer(&linked) : NULL;
    /* What the original did not have is its output; or a program, if it ran in a container. */
    if (!recorded && !mention->is_input &&
        (g_file_test(mention->path, G_FILE_TEST_IS_DIR) || access(mention->path, X_OK) != 0))
        return NULL;
    g_autofree char *copy = copy_in(original, recorded);
    g_autofree char *current = g_get_current_dir();
    g_autofree char *beside = mention->is_relative ? files_absolute(current, mention->name) : NULL;
    bool is_program = recorded && recorded->role == FILE_PROGRAM, is_pinned = gathering->rules->prefers_directory;
    const char *candidates[] = {!is_pinned && !is_program && (mention->is_input || mention->is_relative) ? copy : NULL,
                                !is_pinned && is_program ? beside : NULL, mention->path, copy, beside};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        *is_copy = candidates[i] == copy;
        if (is_there(candidates[i]))
            return g_strdup(candidates[i]);
    }
    return NULL;
}

static struct experiment_file *add_file(struct gathering *gathering, const struct mention *mention)
{
    struct experiment_file *file = experiment_find_file(gathering->experiment, mention->name);
    bool is_copy;
    g_autofree char *origin = file || gathering->error ? NULL : locate(gathering, mention, &is_copy);
    if (!origin)
        return file;
    file = g_new0(struct experiment_file, 1);
    file->role = mention->is_input ? FILE_INPUT : files_is_binary(origin) ? FILE_PROGRAM : FILE_NAMED;
    file->name = g_strdup(mention->name);
    file->path = is_copy ? supplies_kept_path(gathering->rules->folder, file->name) : g_strdup(origin);
    file->is_folder = g_file_test(origin, G_FILE_TEST_IS_DIR);
    if (mention->is_input || !file->is_folder)
        file->sha256 = files_hash(origin, &file->bytes, mention->is_input ? &gathering->error : NULL);
    file->is_kept =
        file->sha256 && (is_copy || (mention->is_input ? file->bytes <= KEPT_INPUT_BYTES_MAX
                                                       : mention->is_near && file->bytes <= KEPT_NAMED_BYTES_MAX));
    file->sha256 = file->sha256 ?: g_strdup("");
    if (file->is_kept)
        named_texts_set(gathering->description->origins, file->name, origin);
    g_ptr_array_add(gathering->experiment->files, file);
    return file;
}

static void need_free(void *data)
{
    struct need *need = data;
    g_free(need->target);
    g_free(need->name);
    g_free(need);
}

static bool is_supplied(const struct recipe *recipe, const char *target)
{
    for (guint i = 0; i < recipe->needs->len; i++) {
        const struct need *need = recipe->needs->pdata[i];
        const char *rest = files_below(need->target, target);
        if (rest && (!*rest || need->order == 0))
            return true;
    }
    return false;
}

/* Inputs go first, then links to folders, so that neither is in the way of what lies within it. */
static void add_need(struct gathering *gathering, const char *target, const struct experiment_file *file, bool is_input)
{
    struct need *need = g_new(struct need, 1);
    *need = (struct need){g_strdup(target), g_strdup(file->name), is_input ? 0 : file->is_folder ? 1 : 2};
    g_ptr_array_add(gathering->recipe->needs, need);
}

static int compare_needs(const void *a, const void *b)
{
    const struct need *one = *(struct need *const *)a, *other = *(struct need *const *)b;
    return one->order != other->order ? one->order - other->order : strcmp(one->target, other->target);
}

static bool add_input(struct gathering *gathering, const char *target, const char *text)
{
    __attribute__((cleanup(mention_clear))) struct mention mention = mention_of(gathering, text, true);
    const struct experiment_file *file = add_file(gathering, &mention);
    if (file)
        add_need(gathering, target, file, true);
    return file != NULL;
}

static guint add_matching_inputs(struct gathering *gathering, const char *pattern)
{
    const struct experiment *original = gathering->rules->original;
    g_autofree char *clean = files_clean_path(pattern);
    g_autoptr(GPtrArray) matches = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; original && i < original->files->len; i++) {
        const struct experiment_file *file = original->files->pdata[i];
        if (file->role == FILE_INPUT && fnmatch(clean, file->name, FNM_PATHNAME | FNM_PERIOD) == 0)
            g_ptr_array_add(matches, g_strdup(file->name));
    }
    g_autofree char *absolute = files_absolute(gathering->description->base, pattern);
    glob_t found = {0};
    if (matches->len == 0 && glob(absolute, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            g_ptr_array_add(
                matches, g_strdup((*clean != '/' ? files_below(gathering->description->base, found.gl_pathv[i]) : NULL)
                                      ?: found.gl_pathv[i]));
    globfree(&found);
    guint count = 0;
    for (guint i = 0; i < matches->len; i++) {
        const char *match = matches->pdata[i];
        g_autofree char *target = files_is_inside(match) ? g_strdup(match) : g_path_get_basename(match);
        count += files_is_inside(target) && add_input(gathering, target, match);
    }
    return count;
}

/* Only where the name stands between separators; and in a script only if the path needs no quotes. */
static void replace_name(char **word, const char *name, const char *path, bool is_script)
{
    g_autofree char *quoted = words_quoted(path);
    if (strcmp(quoted, path) != 0 && strcmp(*word, name) != 0 && (is_script || strpbrk(*word, " \t\n")))
        return;
    GString *out = g_string_new(NULL);
    for (const char *at = *word; *at;) {
        bool is_name = (at == *word || strchr(SEPARATORS, at[-1])) && g_str_has_prefix(at, name) &&
                       strchr(SEPARATORS, at[strlen(name)]);
        g_string_append_len(out, is_name ? path : at, is_name ? -1 : 1);
        at += is_name ? strlen(name) : 1;
    }
    g_free(*word);
    *word = g_string_free(out, FALSE);
}

static bool is_of_no_interest(const struct gathering *gathering, const struct mention *mention)
{
    bool is_own = mention->is_near || *mention->name == '{';
    return strspn(mention->name, "./") == strlen(mention->name) || files_below("/proc", mention->path) ||
           files_below("/sys", mention->path) || files_below(gathering->rules->folder, mention->path) ||
           (!is_own && (gathering->rules->has_image || g_file_test(mention->path, G_FILE_TEST_IS_DIR))) ||
           strcmp(mention->path, gathering->description->base) == 0 || experiment_exists(mention->path);
}

/* Whether TEXT, which is within *WORD, names a file. */
static bool add_named(struct gathering *gathering, char **word, const char *text, bool is_script)
{
    if (!*text || strlen(text) >= PATH_MAX || *text == '~')
        return false;
    bool has_own_folder = gathering->experiment->has_own_folders;
    __attribute__((cleanup(mention_clear))) struct mention mention = mention_of(gathering, text, false);
    bool is_inside = mention.is_relative && files_is_inside(mention.name);
    if (is_inside && has_own_folder && is_supplied(gathering->recipe, mention.name))
        return true;
    const struct experiment_file *file = is_of_no_interest(gathering, &mention) ? NULL : add_file(gathering, &mention);
    if (file && is_inside)
        add_need(gathering, mention.name, file, false);
    else if (file && (strcmp(file->path, mention.path) != 0 || (mention.is_relative && has_own_folder)))
        replace_name(word, text, file->path, is_script);
    return file != NULL;
}

static bool add_word(struct gathering *gathering, char **word, bool is_script)
{
    g_autofree char *whole = g_strdup(*word);
    if (add_named(gathering, word, whole, is_script))
        return true;
    g_auto(GStrv) parts = g_strsplit_set(whole, SEPARATORS, -1);
    for (char **part = parts; parts[0] && parts[1] && *part; part++)
        add_named(gathering, word, *part, is_script);
    return false;
}

static const char *path_named(const struct description *description, const char *text)
{
    for (guint i = 0; i < description->paths->len; i++)
        if (files_below(((const struct named_text *)description->paths->pdata[i])->text, text))
            return ((const struct named_text *)description->paths->pdata[i])->name;
    return NULL;
}

static void refuse_missing(struct gathering *gathering, const char *text, const char *what)
{
    const char *path = path_named(gathering->description, text);
    g_autofree char *beside = files_absolute(gathering->description->base, text);
    g_autofree char *advice = path ? g_strdup_printf("say where it is with --set %s=PATH", path)
                              : !strchr(text, '/') && is_there(beside) ? g_strdup_printf("did you mean ./%s?", text)
                              : gathering->rules->original ? g_strdup("name the folder that has it with --directory")
                              : strchr(text, ' ') ? g_strdup("give its words one by one, without quotes round them "
                                                             "all; several commands take `--vs` or `commands:`")
                              : *text == '/' || (*what == 'c' && !strchr(text, '/'))
                                  ? g_strdup("check its spelling")
                                  : g_strdup_printf("it was looked for in %s", gathering->description->base);
    if (!gathering->error)
        g_set_error(&gathering->error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "%s: no such %s; %s", text, what, advice);
}

static void add_program(struct gathering *gathering)
{
    struct variant *variant = gathering->recipe->variant;
    char **word = &variant->command[0];
    if (strchr(*word, '/')) {
        if (!add_word(gathering, word, false) && !(**word == '/' && gathering->rules->has_image))
            refuse_missing(gathering, *word, "program");
        return;
    }
    if (gathering->rules->has_image || named_texts_get(variant->environment, "PATH") ||
        experiment_find_file(gathering->experiment, *word))
        return;
    g_autofree char *found = child_find_program(*word);
    if (!found) {
        refuse_missing(gathering, *word, "command in PATH");
        return;
    }
    g_autofree char *current = g_get_current_dir();
    struct experiment_file *file = g_new(struct experiment_file, 1);
    *file =
        (struct experiment_file){.role = FILE_PROGRAM, .name = g_strdup(*word), .path = files_absolute(current, found)};
    file->sha256 = files_hash(found, &file->bytes, NULL) ?: g_strdup("");
    g_ptr_array_add(gathering->experiment->files, file);
}

/* A folder that the original wrote into is made anew, empty. */
static void add_opened(struct gathering *gathering, const struct experiment_file *then)
{
    g_autofree char *word = g_strdup(then->name);
    struct experiment_file *file = experiment_find_file(gathering->experiment, word);
    if (!files_is_inside(word) || (file && !file->is_opened))
        return;
    if (!then->is_folder) {
        add_named(gathering, &word, then->name, false);
        file = experiment_find_file(gathering->experiment, then->name);
    } else if (gathering->experiment->has_own_folders) {
        if (!file)
            g_ptr_array_add(gathering->experiment->files, file = opened_folder(gathering->description->base, word));
        add_need(gathering, word, file, false);
    }
    if (file)
        file->is_opened = true;
}

static void gather_recipe(struct gathering *gathering)
{
    struct recipe *recipe = gathering->recipe;
    recipe->needs = g_ptr_array_new_with_free_func(need_free);
    for (guint i = 0; i < recipe->inputs->len; i++) {
        const struct named_text *input = recipe->inputs->pdata[i];
        if (!add_input(gathering, input->name, input->text) &&
            !(strpbrk(input->text, "*?[") && add_matching_inputs(gathering, input->text) > 0))
            refuse_missing(gathering, input->text, "input");
    }
    add_program(gathering);
    for (guint i = 1; recipe->variant->command[i]; i++)
        add_word(gathering, &recipe->variant->command[i], recipe->is_script && i == 2);
    for (guint i = 0; i < recipe->variant->environment->len; i++)
        add_word(gathering, &((struct named_text *)recipe->variant->environment->pdata[i])->text, false);
    for (guint i = 0; recipe->run_options->pdata[i]; i++) /* --functions may name a file */
        add_word(gathering, (char **)&recipe->run_options->pdata[i], false);
    const struct experiment *original = gathering->rules->original;
    for (guint i = 0; original && i < original->files->len; i++)
        if (((const struct experiment_file *)original->files->pdata[i])->is_opened)
            add_opened(gathering, original->files->pdata[i]);
    g_ptr_array_sort(recipe->needs, compare_needs);
}

/* One that stands behind a launcher would otherwise be missed only by that. */
static void check_path(struct gathering *gathering, const struct named_text *path)
{
    g_autofree char *name = g_strdup_printf("{%s}", path->name);
    g_autofree char *program = *path->text != '/' ? child_find_program(path->text) : NULL;
    if (!gathering->rules->has_image && !program && !experiment_find_file(gathering->experiment, name) &&
        !(*path->text == '/' && g_file_test(path->text, G_FILE_TEST_EXISTS)))
        refuse_missing(gathering, path->text, "file or program");
}

bool supplies_gather(struct description *description, const struct supply_rules *rules, GError **error)
{
    struct gathering gathering = {description, description->experiment, rules, NULL, NULL};
    if (!description->experiment->has_own_folders && !g_file_test(description->base, G_FILE_TEST_IS_DIR))
        refuse_missing(&gathering, description->base, "folder");
    for (guint i = 0; !gathering.error && i < description->recipes->len; i++) {
        gathering.recipe = description->recipes->pdata[i];
        gather_recipe(&gathering);
    }
    for (guint i = 0; i < description->paths->len; i++)
        check_path(&gathering, description->paths->pdata[i]);
    if (gathering.error)
        g_propagate_error(error, gathering.error);
    return !gathering.error;
}
