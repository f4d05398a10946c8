/* Hazard: function entries that are too short to patch, that are jumped into, or whose instructions resist moving. */
#include "processor.h"
#include "scenario.h"

enum {
    CALLS = 10,
};

#define DECLARE(name, calls, need) long name(long n);
#define DESCRIBE(name, calls, need) {#name, name, calls, #need},

FUNCTIONS(DECLARE)

static const struct {
    const char *name;
    long (*function)(long);
    long calls;
    const char *need;
} rows[] = {FUNCTIONS(DESCRIBE)};

int main(void)
{
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        for (long n = 0; n < CALLS; n++)
            printf("%s(%ld) = %ld\n", rows[i].name, n, rows[i].function(n));
        expect_calls(rows[i].name, rows[i].calls * CALLS, rows[i].need);
    }
    return 0;
}
