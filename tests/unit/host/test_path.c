#include "host/path.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void paths_become_absolute_and_plain(void **state)
{
    (void)state;
    static const char *const rows[][3] = {
        {"b", "/a", "/a/b"},      {"/b", "/a", "/b"},         {"", "/a/", "/a"}, {"./b//c/./", "/a", "/a/b/c"},
        {"../c", "/a/b", "/a/c"}, {"../../../c", "/a", "/c"}, {"..", "/a", "/"}, {".../..b", "/", "/.../..b"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = path_absolute(rows[i][0], rows[i][1]);
        assert_string_equal(path, rows[i][2]);
    }
    g_autofree char *current = g_get_current_dir(), *here = path_absolute("a/..", NULL);
    assert_string_equal(here, current);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(paths_become_absolute_and_plain)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
