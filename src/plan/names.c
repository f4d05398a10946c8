#include "plan/names.h"

#include <demangle.h>
#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static char *demangle(const char *symbol, int options)
{
    char *text = cplus_demangle(symbol, options | DMGL_AUTO | DMGL_ANSI);
    char *copy = g_strdup(text);
    free(text);
    return copy;
}

/* Drops the ABI tag that half of libstdc++'s names carry, and that nobody wrote. */
static char *drop_abi_tags(char *name)
{
    static const char tag[] = "[abi:cxx11]";
    for (char *found; name && (found = strstr(name, tag));)
        memmove(found, found + strlen(tag), strlen(found + strlen(tag)) + 1);
    return name;
}

static char *read_cxx(const char *symbol, bool with_parameters)
{
    if (!g_str_has_prefix(symbol, "_Z") && !g_str_has_prefix(symbol, "_R"))
        return NULL;
    return drop_abi_tags(demangle(symbol, with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0));
}

static bool is_fortran_name(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!g_ascii_islower(text[i]) && !(i > 0 && (g_ascii_isdigit(text[i]) || text[i] == '_' || text[i] == '.')))
            return false;
    return length > 0;
}

/* LLVM Flang's `_QMsolverFouterPinner`: a capital says what each lower-case name is. */
static char *read_flang(const char *symbol)
{
    if (!g_str_has_prefix(symbol, "_Q") || !symbol[2])
        return NULL;
    g_autoptr(GString) name = g_string_new(NULL);
    for (const char *part = symbol + 2; *part;) {
        size_t length = strcspn(part + 1, "MSFP");
        if (!strchr("MSFP", *part) || (length && !is_fortran_name(part + 1, length)))
            return NULL;
        if (length)
            g_string_append_printf(name, "%s%.*s", name->len ? "::" : "", (int)length, part + 1);
        part += 1 + length;
    }
    return name->len ? g_strdup(name->str) : NULL;
}

static char *read_fortran(const char *symbol)
{
    static const struct {
        const char *prefix, *separator, *suffix;
    } schemes[] = {
        {"__", "_MOD_", ""}, /* gfortran */
        {"", "_mp_", "_"},   /* ifort and ifx */
    };
    if (strcmp(symbol, "MAIN__") == 0 || strcmp(symbol, "MAIN_") == 0 || strcmp(symbol, "_QQmain") == 0)
        return g_strdup("MAIN");

    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++) {
        if (!g_str_has_prefix(symbol, schemes[i].prefix))
            continue;
        const char *module = symbol + strlen(schemes[i].prefix), *separator = strstr(module, schemes[i].separator);
        if (!separator || !is_fortran_name(module, separator - module))
            continue;
        const char *procedure = separator + strlen(schemes[i].separator);
        if (strlen(procedure) > strlen(schemes[i].suffix) && g_str_has_suffix(procedure, schemes[i].suffix))
            return g_strdup_printf("%.*s::%.*s", (int)(separator - module), module,
                                   (int)(strlen(procedure) - strlen(schemes[i].suffix)), procedure);
    }
    return read_flang(symbol);
}

/* Where a compiler's or the planner's suffix begins: `.isra.0`, `@plt`. */
static const char *find_suffix(const char *symbol)
{
    const char *module_end = strstr(symbol, "_MOD_"); /* gfortran puts a dot between a module and its submodule */
    const char *suffix = module_end ? module_end : symbol;
    for (suffix += strcspn(suffix, ".@"); suffix[0] == '.' && suffix[1] == '.';) /* Rust writes :: as .. */
        suffix += 2 + strcspn(suffix + 2, ".@");
    return suffix;
}

static char *read_name(const char *symbol, bool with_parameters)
{
    const char *suffix = find_suffix(symbol);
    g_autofree char *base = g_strndup(symbol, suffix - symbol);
    g_autofree char *name = read_cxx(base, with_parameters);
    if (!name)
        name = read_fortran(base);
    if (!name)
        return g_strdup(symbol);
    return suffix[0] == '.' ? g_strdup_printf("%s [%s]", name, suffix) : g_strconcat(name, suffix, NULL);
}

char *name_readable(const char *symbol)
{
    return read_name(symbol, false);
}

char *name_with_parameters(const char *symbol)
{
    return read_name(symbol, true);
}
