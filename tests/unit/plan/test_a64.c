/* The AArch64 decoder against objdump, over the C library. Libraries named on the command line are checked instead. */
#include "fixture.h"

#include "plan/arch.h"

#include <stdio.h>
#include <string.h>

static bool is_among(const char *word, const char *list)
{
    const char *found = list;
    for (size_t length = strlen(word); (found = strstr(found + 1, word)) != NULL;)
        if (found[-1] == ' ' && found[length] == ' ')
            return true;
    return false;
}

static enum instruction_flow flow_of(const char *name)
{
    static const char *const names[] = {
        [FLOW_NOP] = " nop ",
        [FLOW_STOP] = " brk hlt udf ",
        [FLOW_RETURN] = " ret retaa retab ",
        [FLOW_JUMP] = " b ",
        [FLOW_BRANCH] = " cbz cbnz tbz tbnz ",
        [FLOW_CALL] = " bl ",
        [FLOW_JUMP_INDIRECT] = " br braa braaz ",
        [FLOW_CALL_INDIRECT] = " blr blraa blraaz ",
    };
    for (unsigned flow = 0; flow < G_N_ELEMENTS(names); flow++)
        if (names[flow] && is_among(name, names[flow]))
            return flow;
    return g_str_has_prefix(name, "b.") ? FLOW_BRANCH : FLOW_NEXT;
}

/* By how much the instruction moves the stack pointer, if it says so in a number. */
static long stack_delta_of(const char *name, const char *operands)
{
    const char *number = strstr(operands, "[sp], #");
    if (number)
        return strtol(strchr(number, '#') + 1, NULL, 0);
    if ((number = strstr(operands, "[sp, #")) != NULL && strstr(number, "]!"))
        return strtol(strchr(number, '#') + 1, NULL, 0);
    if (!g_str_has_prefix(operands, "sp, sp, #") || !is_among(name, " add sub "))
        return 0;
    return strtol(strchr(operands, '#') + 1, NULL, 0) * (name[0] == 's' ? -1 : 1) *
           (strstr(operands, "lsl") ? 4096 : 1);
}

static bool agrees(uint64_t address, uint32_t word, const char *name, const char *operands)
{
    struct instruction instruction;
    assert_true(arch_decode((const uint8_t *)&word, sizeof word, address, &instruction));
    enum instruction_flow flow = instruction.flow == FLOW_FILLER ? FLOW_STOP : instruction.flow;
    bool has_target = flow == FLOW_JUMP || flow == FLOW_BRANCH || flow == FLOW_CALL || strcmp(name, "adr") == 0;
    char target[32];
    g_snprintf(target, sizeof target, "%" G_GINT64_MODIFIER "x <", instruction.target);
    bool moves_stack = g_str_has_prefix(operands, "sp, ") && !is_among(name, " cmp cmn ");
    bool names_link = strstr(operands, "x30") && !strstr(operands, "0x30") && !strchr(operands, '<');
    bool is_vector = strpbrk(operands, "vzp") && !strstr(operands, "sp");
    return flow == flow_of(name) && (!has_target || strstr(operands, target)) &&
           (instruction.stack == STACK_ADJUST ? instruction.stack_delta : 0) == stack_delta_of(name, operands) &&
           (!moves_stack || instruction.stack != STACK_UNCHANGED) &&
           (!names_link || is_vector || instruction.link != LINK_UNUSED || strstr(operands, "[x29"));
}

static void agrees_with_objdump(void **state)
{
    const char *command[] = {"aarch64-linux-gnu-objdump", "--disassemble", *state ?: fixture_library("libc.so.6"),
                             NULL};
    g_autofree char *listing = NULL;
    if (!g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &listing, NULL, NULL, NULL)) {
        print_message("%s is not installed\n", command[0]);
        skip();
    }
    unsigned compared = 0, wrong = 0;
    char *rest = NULL;
    for (char *line = strtok_r(listing, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *name;
        uint64_t address = g_ascii_strtoull(line, &name, 16);
        if (name[0] != ':' || name[1] != '\t')
            continue;
        uint32_t word = (uint32_t)g_ascii_strtoull(name + 2, &name, 16);
        name += strspn(name, " \t");
        char *operands = name + strcspn(name, "\t");
        if (*operands)
            *operands++ = '\0';
        compared++;
        if (name[0] != '.' && !agrees(address, word, name, operands) && wrong++ < 20)
            print_error("%08x %s %s\n", word, name, operands);
    }
    assert_int_equal(wrong, 0);
    assert_true(compared > 10000);
}

int main(int argc, char **argv)
{
    int failures = 0;
    for (int i = argc > 1 ? 1 : argc; i < MAX(argc, 2); i++) {
        const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(agrees_with_objdump, argv[i])};
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}
