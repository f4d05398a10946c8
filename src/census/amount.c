#include "census/amount.h"

#include <math.h>

struct amount amount_of(struct figure figure, double factor)
{
    double value = fmax(figure.value, 0) * factor;
    if (figure.quality != QUALITY_ESTIMATED)
        return (struct amount){value, value, value, figure.quality == QUALITY_EXACT ? 0 : AMOUNT_PARTIAL};
    return (struct amount){value, fmin(fmax(figure.low, 0) * factor, value), fmax(figure.high * factor, value),
                           AMOUNT_ESTIMATED};
}

struct amount amount_part(struct amount whole, double value)
{
    return (struct amount){value, fmax(value - (whole.value - whole.low), 0), value + (whole.high - whole.value),
                           whole.doubts};
}

void amount_add(struct amount *sum, struct amount more)
{
    sum->value += more.value;
    sum->low += more.low;
    sum->high += more.high;
    sum->doubts |= more.doubts;
}

enum quality amount_quality(struct amount amount)
{
    return amount.doubts & AMOUNT_ESTIMATED ? QUALITY_ESTIMATED : amount.doubts != 0 ? QUALITY_AT_LEAST : QUALITY_EXACT;
}
