/* Reading a call's arguments. A wrong call must reach the program's own library, whose error handler it may have set.
 */
#include "tuner/tuner.h"

static int32_t integer_of(const struct routine *routine, const struct operand *operand, const uint64_t *words)
{
    uint64_t word = words[word_of(operand->argument)];
    return routine->is_c ? (int32_t)word : *(const int32_t *)word;
}

int operands_option(const struct routine *routine, const struct operand *operand, const uint64_t *words)
{
    uint64_t word = words[word_of(operand->argument)];
    for (int i = 0; operand->letters[i] != '\0'; i++) {
        if (routine->is_c ? (int32_t)word == operand->codes[i] : (*(const char *)word & ~0x20) == operand->letters[i])
            return i;
    }
    return -1;
}

void operands_sizes(const struct routine *routine, const uint64_t *words, int64_t sizes[EXTENT_COUNT])
{
    sizes[EXTENT_M] = sizes[EXTENT_N] = sizes[EXTENT_K] = 0;
    for (unsigned i = 0; i < routine->operand_count; i++) {
        if (routine->operands[i].kind == OPERAND_SIZE)
            sizes[routine->operands[i].extent] = integer_of(routine, &routine->operands[i], words);
    }
    sizes[EXTENT_LESSER] = sizes[EXTENT_M] < sizes[EXTENT_N] ? sizes[EXTENT_M] : sizes[EXTENT_N];
}

/* What the operands so far have said. Options and sizes come before what depends on them. */
struct reading {
    int64_t sizes[EXTENT_COUNT];
    int8_t options[OPERANDS_MAX];
    bool wants_some; /* of the eigenvalues, by their numbers */
    int32_t first;
    uint64_t written, others[OPERANDS_MAX];
    unsigned other_count;
};

/* A result that is also an input is not allowed, but may well work with the program's own library. */
static bool is_apart(struct reading *reading, const struct operand *array, uint64_t address)
{
    if (address == 0 || address == reading->written)
        return false;
    for (unsigned i = 0; array->role != OPERAND_IS_READ && i < reading->other_count; i++) {
        if (reading->others[i] == address)
            return false;
    }
    if (array->role != OPERAND_IS_READ && reading->written == 0)
        reading->written = address;
    else
        reading->others[reading->other_count++] = address;
    return true;
}

static bool is_plain(const struct routine *routine, unsigned index, const uint64_t *words, struct reading *reading)
{
    const struct operand *operand = &routine->operands[index];
    int64_t *sizes = reading->sizes;
    switch ((enum operand_kind)operand->kind) {
    case OPERAND_OPTION:
        reading->options[index] = (int8_t)operands_option(routine, operand, words);
        reading->wants_some |= reading->options[index] == 1 && operand->letters[1] == 'I';
        return reading->options[index] >= 0;
    case OPERAND_SIZE:
        sizes[operand->extent] = integer_of(routine, operand, words);
        sizes[EXTENT_LESSER] = sizes[EXTENT_M] < sizes[EXTENT_N] ? sizes[EXTENT_M] : sizes[EXTENT_N];
        return sizes[operand->extent] > 0;
    case OPERAND_ARRAY:
        return is_apart(reading, operand, words[word_of(operand->argument)]);
    case OPERAND_LEADING: {
        const struct operand *array = operand - 1;
        bool form = array->chooser != NO_ARGUMENT && reading->options[array->chooser] != 0;
        bool by_rows = routine->has_layout && reading->options[0] != 0;
        return integer_of(routine, operand, words) >= sizes[array->sides[form][by_rows]];
    }
    case OPERAND_STRIDE:
        return integer_of(routine, operand, words) > 0;
    case OPERAND_LENGTH:
        return integer_of(routine, operand, words) > 0 &&
               integer_of(routine, operand, words) >= operand->per_n * sizes[EXTENT_N] - operand->less;
    case OPERAND_PROBLEM_TYPE:
        return (uint32_t)integer_of(routine, operand, words) - 1 < 3;
    case OPERAND_FIRST:
        reading->first = reading->wants_some ? integer_of(routine, operand, words) : 1;
        return reading->first >= 1;
    case OPERAND_LAST:
        return !reading->wants_some || (integer_of(routine, operand, words) >= reading->first &&
                                        integer_of(routine, operand, words) <= sizes[EXTENT_N]);
    case OPERAND_SCALAR:
    case OPERAND_INFO:
        break;
    }
    return operand->argument == NO_ARGUMENT || words[word_of(operand->argument)] != 0;
}

bool operands_are_plain(const struct routine *routine, const uint64_t *words)
{
    struct reading reading; /* clearing all of it would take as long as the rest */
    reading.sizes[EXTENT_M] = reading.sizes[EXTENT_N] = reading.sizes[EXTENT_K] = 0;
    __builtin_memset(reading.options, 0, sizeof reading.options);
    reading.wants_some = false;
    reading.first = 1;
    reading.written = reading.other_count = 0;
    for (unsigned i = 0; i < routine->operand_count; i++) {
        if (!is_plain(routine, i, words, &reading))
            return false;
    }
    const int64_t *sizes = reading.sizes;
    return !(routine->flags & ROUTINE_IS_TALL) ||
           (sizes[EXTENT_M] >= sizes[EXTENT_N] && sizes[EXTENT_N] >= sizes[EXTENT_K]);
}
