/* Experiment files as people type them. */
#include "experiment/description.h"
#include "experiment/typed.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* SETTING is "name=value" or NULL. */
static struct description *parse(const char *text, const char *setting, GError **error)
{
    g_autoptr(GPtrArray) settings = named_texts_new();
    g_autoptr(GPtrArray) options = named_texts_new();
    g_auto(GStrv) parts = g_strsplit(setting ?: "", "=", 2);
    if (setting)
        named_texts_set(settings, parts[0], parts[1]);
    return description_parse(
        &(struct description_request){text, strlen(text), "study", "/base", settings, options, false}, error);
}

/* A line for each variant: its name, its variables and its words. */
static void assert_variants(const char *text, const char *setting, const char *expected)
{
    g_autoptr(GError) error = NULL;
    struct description *description = parse(text, setting, &error);
    assert_string_equal(error ? error->message : "", "");
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < description->recipes->len; i++) {
        const struct variant *variant = description->experiment->variants->pdata[i];
        g_string_append_printf(lines, "%s: ", variant->name);
        for (guint j = 0; j < variant->environment->len; j++) {
            const struct named_text *variable = variant->environment->pdata[j];
            g_string_append_printf(lines, "%s=%s ", variable->name, variable->text);
        }
        g_autofree char *words = g_strjoinv("|", variant->command);
        g_string_append_printf(lines, "%s\n", words);
    }
    assert_string_equal(lines->str, expected);
    description_free(description);
}

static void test_spellings_give_the_same_variants(void **state G_GNUC_UNUSED)
{
    static const char *const texts[] = {
        "command: ./a -n {n}\nparameters:\n  n: [1, 2]\n",
        "\xef\xbb\xbf# ours\r\n\r\ncommand: ./a -n {n}\r\nparameters:\r\n  n:\r\n  - 1\r\n  - 2\r\n",
        "---\nCommand: [./a, -n, {n}]\nmatrix: {n: ['1', \"2\"]}\n...\n",
        "command: >\n  ./a\n  -n {{ n }}\nparams:\n    n:\t[1, 2,]  # sizes",
        "x-sizes: &sizes {n: [1, 2]}\ncommands: ./a -n ${n}\nparameters:\n  <<: *sizes\n",
        "command: ./a -n {n}\nparameters:\n  - n: [1, 2]",
        "command: ./a -n {n}\nparameters:\n  - name: n\n    values: [1, 2]",
        "{\"command\": [\"./a\", \"-n\", \"{n}\"], \"parameters\": {\"n\": [1, 2]}}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_variants(texts[i], NULL, "n=1: ./a|-n|1\nn=2: ./a|-n|2\n");
}

static void test_values_stay_as_typed(void **state G_GNUC_UNUSED)
{
    assert_variants("command: a {v}\nparameters: {v: [no, 1e3, 010, 1.10, null, ~, '', 'a b; $(c) {v}']}", NULL,
                    "v=no: a|no\nv=1e3: a|1e3\nv=010: a|010\nv=1.10: a|1.10\nv=null: a|null\nv=~: a|~\nv=: a|\n"
                    "v=a b; $(c) {v}: a|a b; $(c) {v}\n");
    assert_variants("command: awk '{{print}} {print $1}' ${HOME} '{\"a\":{\"b\":1}}' {f...}\nparameters: {f: -x 'y z'}",
                    NULL, "study: awk|{print} {print $1}|${HOME}|{\"a\":{\"b\":1}}|-x|y z\n");
}

static void test_the_matrix(void **state G_GNUC_UNUSED)
{
    assert_variants("commands: {old: a, new: {command: b, env: {X: own}}}\nenvironment: {X: all, T: [1, 2]}", NULL,
                    "old T=1: X=all T=1 a\nold T=2: X=all T=2 a\nnew T=1: X=own T=1 b\nnew T=2: X=own T=2 b\n");
    assert_variants("command: a\nenvironments:\n  plain:\n  bound: {B: '{p}:$PATH'}\nparameters: {p: $x}", NULL,
                    "plain: a\nbound: B=$$x:$PATH a\n");
    assert_variants("command: a {T}\nenv: [T=2, {name: U, value: a=b}, V: 3]", NULL, "study: T=2 U=a=b V=3 a|2\n");
    assert_variants("command: a\nenvironments: [{name: p, A: 1}, {name: q, env: [A=2]}, r: {A: 3}, A: 4]", NULL,
                    "p: A=1 a\nq: A=2 a\nr: A=3 a\nA=4: A=4 a\n");
    assert_variants("commands: [a, a]", NULL, "a: a\na (2): a\n");
    static const char sums[] = "command: a {n} {sum}\nparameters:\n  n:\n    1: {sum: 7}\n    2: {sum: 9}";
    assert_variants(sums, NULL, "n=1: a|1|7\nn=2: a|2|9\n");
    assert_variants(sums, "n=2", "study: a|2|9\n");
    assert_variants("command: a {n}\nparameters: {n: 1}", "n=2,3\\,4", "n=2: a|2\nn=3,4: a|3,4\n");
    assert_variants("paths: {app: bin/a}\ncommand: '{app} {here}'", NULL, "study: /base/bin/a|/base\n");
    assert_variants("paths:\n  app:\ncommand: '{app}'", "app=/my, own/a", "study: /my, own/a\n");
}

static void test_a_value_is_no_syntax_even_in_a_shell(void **state G_GNUC_UNUSED)
{
    struct description *description =
        parse("shell: yes\ncommand: |\n  # it's {n}\n  printf '[%s]' {v} \"x{v}\" 'x{v}' $(({n} + 1)) | cat\n"
              "parameters:\n  n: 2\n  v: \"a'\\\"; echo `echo b` $0 *\"",
              NULL, NULL);
    assert_non_null(description);
    g_autofree char *out = NULL;
    char **command = ((const struct variant *)description->experiment->variants->pdata[0])->command;
    assert_true(g_spawn_sync(NULL, command, NULL, 0, NULL, NULL, &out, NULL, NULL, NULL));
    assert_string_equal(out, "[a'\"; echo `echo b` $0 *][xa'\"; echo `echo b` $0 *][xa'\"; echo `echo b` $0 *][3]");
    description_free(description);
}

static void test_a_command_line_comes_back_unchanged(void **state G_GNUC_UNUSED)
{
    char *words[] = {"a",      "",        "{x}", "{{x}}",    "${x}",         "{here}", "{ here }",
                     "{x...}", "{{ x }}", "|",   "\"\\\n\t", "\xff\xc3\xa9", "no",     NULL};
    g_autoptr(GPtrArray) commands = g_ptr_array_new();
    g_autoptr(GPtrArray) none = named_texts_new();
    g_ptr_array_add(commands, words);
    g_autofree char *text = description_of_commands(commands, NULL, none);
    struct description *description = parse(text, NULL, NULL);
    assert_non_null(description);
    char **command = ((const struct variant *)description->experiment->variants->pdata[0])->command;
    assert_int_equal(g_strv_length(command), g_strv_length(words));
    for (guint i = 0; words[i]; i++)
        assert_string_equal(command[i], words[i]);
    description_free(description);
}

static void test_a_mistake_gets_its_line_and_a_suggestion(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        {"# nothing\n", "line 1", "begin with `command"},
        {"runs: 3", "line 1", "there is no command"},
        {"name: a\ncomand: a", "line 2", "did you mean command?"},
        {"command: a\ntimout: 3", "line 2", "did you mean time_limit?"},
        {"command: a\nruns: 2\nruns: 3", "line 3", "on line 2 already"},
        {"command: a\nruns: 2\nrepeats: 3", "line 3", "line 2 says this already"},
        {"command: a\nparameters:\n\tn: 1", "line 3", "spaces, not tabs"},
        {"parameters: {size: 1}\ncommand: a {szie}", "line 2", "did you mean size?"},
        {"paths: {app: a}\ncommand: {app} -x", "line 2", "needs \"quotes\""},
        {"command: [a, --n={n}]", "line 1", "needs \"quotes\""},
        {"command: a\ncheck: \"\\d+\"", "line 2", "single quotes"},
        {"command: \"a\nruns: 3\n", "line 1", "not closed"},
        {"command: [a, b\nruns: 3\n", "line 1", "not closed"},
        {"command: a\nchecks:\n  - after: Sum: x", "line 3", "holds a colon"},
        {"command: a\nruns:3\nwarmup: 1", "line 2", "space after the colon"},
        {"command: a\nname: caf\xe9\n", "line 2", "UTF-8"},
        {"command: a\ninputs: *all", "line 2", "no anchor"},
        {"command: a\n---\ncommand: b", "line 3", "a file of its own"},
        {"command:\xc2\xa0z\nruns: 2", "line 1", "no-break space"},
        {"command: a\xc2\xa0z", "line 1", "no-break space"},
        {"command: a | b", "line 1", "shell: true"},
        {"command: a > b", "line 1", "shell: true"},
        {"command: N=2 a", "line 1", "under `environment:`"},
        {"command: a {n}\nparameters:\n  n: 1, 2", "line 3", "like [1, 2, 4]"},
        {"command: a {n}\nparameters:\n  n: [1, 1]", "line 3", "twice"},
        {"command: a {n}\nparameters:\n  n:", "line 3", "--set n=VALUE"},
        {"command: a\npaths:\n  app: {about: your build}", "line 3", "where your build is"},
        {"command: a {s}\nparameters:\n  n: {1: {s: 2}, 2: }", "line 3", "no s for n=2"},
        {"command: a {s}\nparameters:\n  n: 1\n  m: {1: {s: 2}, 2: }", "line 3", "no s for n=1 m=2"},
        {"command: a\nruns: 2.5", "line 2", "whole number"},
        {"command: a\nruns: 0", "line 2", "from 1"},
        {"command: a\nruns: [1]", "line 2", "whole number"},
        {"command: a\nmin_runs: 9\nmax_runs: 3", "line 3", "less than min_runs"},
        {"command: a\nprecision: 0.02", "line 2", "like 2%"},
        {"command: a\ntime_limit: 5 parsecs", "line 2", "like 90s"},
        {"command: a\nshell: maybe", "line 2", "yes or no"},
        {"command: a\nexit_codes: [0, 300]", "line 2", "like [0, 1]"},
        {"command: a\ninputs: {../up: b}", "line 2", "within the working folder"},
        {"command: a\ninputs: [/x/in, /y/in]", "line 2", "two inputs"},
        {"command: a\nfigure_of_merit: 'Rate: \\S+'", "line 2", "(brackets)"},
        {"command: a\nchecks:\n  - pattern: 'a('", "line 3", "not a regular expression"},
        {"command: a\nchecks:\n  - after: a\n    equls: 1", "line 4", "did you mean equals?"},
        {"command: a\nchecks: {contains: a, equals: 1}", "line 2", "nothing marks the value"},
        {"command: a\nchecks: {after: a, tolerance: 1%}", "line 2", "needs `equals:`"},
        {"command: a\nchecks: {contains: a, file: /etc/motd}", "line 2", "within the working folder"},
        {"command: a\nenv: [A=1 B=2]", "line 2", "`NAME: value`"},
        {"command: a\nenv: [{A: 1}, {A: 2}]", "line 2", "`environments:`"},
        {"command: a\nenv:\n  T: 1, 2", "line 3", "like [1, 2, 4]"},
        {"command: a {n}\nparameters:\n  n: [1 2 4]", "line 3", "like [1, 2, 4]"},
        {"command: a\nmatrix:\n  env:\n    T: [1, 2]", "line 3", "under `environment:`"},
        {"command: a\nslurm: {partition: debug}", "line 2", "use --on"},
        {"command: a\nruns: {min: 3}", "line 2", "min_runs and max_runs"},
        {"command: a\ncheck: {contains: [a, b]}", "line 2", "each with a dash"},
        {"x-a: &a [1, 2, 3, 4, 5, 6, 7, 8, 9, 0]\ncommand: a\nenv: {A: *a, B: *a, C: *a, D: *a, E: *a}", "line 1",
         "divide"},
        {"command: [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "line 1", "too deeply"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        description_free(parse(cases[i][0], NULL, &error));
        if (!error || !g_str_has_prefix(error->message, cases[i][1]) || !strstr(error->message, cases[i][2]))
            fail_msg("%s\ngave: %s", cases[i][0], error ? error->message : "no error");
    }
    g_autoptr(GError) error = NULL;
    assert_null(parse("command: a {size}\nparameters: {size: 1}", "sise=2", &error));
    assert_string_equal(error->message, "--set sise: no parameter or path has this name; did you mean size?");

    g_clear_error(&error);
    g_autoptr(GPtrArray) settings = named_texts_new();
    g_autoptr(GPtrArray) options = named_texts_new();
    named_texts_set(options, "runs", "0");
    const char *text = "command: a";
    assert_null(description_parse(
        &(struct description_request){text, strlen(text), "study", "/base", settings, options, false}, &error));
    assert_true(g_str_has_prefix(error->message, "--runs 0: not a number of runs"));
}

static void test_what_only_a_shell_expands_gets_a_warning(void **state G_GNUC_UNUSED)
{
    struct description *description = parse("commands: [a $HOME, a ~/b, a *.in, a '$b *' c~]", NULL, NULL);
    assert_non_null(description);
    assert_int_equal(description->warnings->len, 3);
    description_free(description);
}

static void test_counts_and_durations(void **state G_GNUC_UNUSED)
{
    struct description *description =
        parse("command: a\nmin-runs: 010\nMax Runs: 1e3\nwarm-up: no\nprecision: 2 %", NULL, NULL);
    assert_non_null(description);
    struct repeats repeats = description->experiment->repeats;
    assert_true(repeats.least == 10 && repeats.most == 1000 && repeats.warmups == 0 && repeats.precision == 0.02);
    description_free(description);
    static const char *const same[] = {"5400", "5400s", "90 min", "90m", "1h30m", "1.5 Hours", "1:30:00", "90:00"};
    double seconds;
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
        assert_true(typed_duration(same[i], &seconds) && seconds == 5400);
    static const char *const wrong[] = {"", "-1", "nan", "1h30", "1,5s", "h", "1e99"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_false(typed_duration(wrong[i], &seconds));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_spellings_give_the_same_variants),
        cmocka_unit_test(test_values_stay_as_typed),
        cmocka_unit_test(test_the_matrix),
        cmocka_unit_test(test_a_value_is_no_syntax_even_in_a_shell),
        cmocka_unit_test(test_a_command_line_comes_back_unchanged),
        cmocka_unit_test(test_a_mistake_gets_its_line_and_a_suggestion),
        cmocka_unit_test(test_what_only_a_shell_expands_gets_a_warning),
        cmocka_unit_test(test_counts_and_durations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
