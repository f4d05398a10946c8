#include "host/quantity.h"

#include <math.h>
#include <string.h>

struct unit {
    const char *name;
    double scale;
};

static const struct dimension_row {
    const char *noun, *example, *range;
    double least, most;
    struct unit printed[7]; /* in rising order */
    struct unit others[8];
} dimensions[] = {
    [DIMENSION_TIME] = {"a time",
                        "20us or 1.5ms",
                        "at most an hour",
                        0,
                        3600,
                        {{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}},
                        {{"µs", 1e-6}, {"μs", 1e-6}, {"nsec", 1e-9}, {"usec", 1e-6}, {"msec", 1e-3}, {"sec", 1}}},
    [DIMENSION_BANDWIDTH] = {"a bandwidth",
                             "100MB/s or 200Gbit/s",
                             "from 1B/s to 1000000TB/s",
                             1,
                             1e18,
                             {{"B/s", 1}, {"kB/s", 1e3}, {"MB/s", 1e6}, {"GB/s", 1e9}, {"TB/s", 1e12}},
                             {{0}}},
    [DIMENSION_SIZE] = {"a size",
                        "4096 or 64KiB",
                        "at most 1048576TiB",
                        0,
                        0x1p60,
                        {{"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}},
                        {{"", 1}}},
    [DIMENSION_FRACTION] = {"a percentage", "2%", "at most 1000000%", 0, 1e4, {{"%", 0.01}}, {{0}}},
    [DIMENSION_FACTOR] =
        {"a factor", "4 or 0.5x", "from 0.000001 to 1000000000", 1e-6, 1e9, {{"x", 1}}, {{"", 1}, {"X", 1}, {"×", 1}}},
};

static double find_scale(const struct unit *units, const char *name)
{
    for (; units->name; units++)
        if (strcmp(units->name, name) == 0)
            return units->scale;
    return 0;
}

/*
 * A prefix, bytes or bits, and for a rate `/s` or `ps`. `Gb/s` is bits, as it is on every network card. A unit in lower
 * case alone, `mb/s`, is meant either way, so it is none.
 */
static double data_scale(const char *name, bool is_rate)
{
    static const char prefixes[] = "KMGT";
    static const struct unit bases[] = {{"B", 1},       {"byte", 1},     {"bytes", 1}, {"Byte", 1},
                                        {"bit", 0.125}, {"bits", 0.125}, {"b", 0.125}, {0}};
    if (is_rate && !g_str_has_suffix(name, "/s") && !g_str_has_suffix(name, "ps"))
        return 0;
    g_autofree char *copy = g_strndup(name, strlen(name) - (is_rate ? 2 : 0));
    const char *base = copy, *prefix = *base ? strchr(prefixes, g_ascii_toupper(*base)) : NULL;
    double scale = 1;
    if (prefix) {
        bool is_binary = base[1] == 'i';
        scale = pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
        base += 1 + is_binary;
    }
    if (strcmp(base, "b") == 0 && (!is_rate || (prefix && g_ascii_islower(*copy))))
        return 0;
    return scale * find_scale(bases, base);
}

static double unit_scale(const char *name, enum dimension dimension)
{
    double scale = find_scale(dimensions[dimension].printed, name) + find_scale(dimensions[dimension].others, name);
    if (scale == 0 && (dimension == DIMENSION_BANDWIDTH || dimension == DIMENSION_SIZE))
        return data_scale(name, dimension == DIMENSION_BANDWIDTH);
    return scale;
}

static const char *unit_fault(const char *name, enum dimension dimension)
{
    bool is_data = dimension == DIMENSION_BANDWIDTH || dimension == DIMENSION_SIZE;
    if (!*name)
        return "it has no unit";
    if (*name == ',')
        return "a number has a decimal point and no comma";
    g_autofree char *capitals = g_ascii_strup(name, 2);
    g_autofree char *as_bytes = g_strconcat(capitals, name + strlen(capitals), NULL);
    if (is_data && unit_scale(as_bytes, dimension) != 0)
        return "its unit could mean bytes (MB) or bits (Mbit)";
    if (dimension == DIMENSION_BANDWIDTH && data_scale(as_bytes, false) + data_scale(name, false) != 0)
        return "its unit lacks the /s";
    return "its unit is not one for that";
}

static bool refuse(GError **error, const struct dimension_row *row, const char *fault)
{
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "not %s: %s; write it like %s", row->noun, fault,
                row->example);
    return false;
}

bool quantity_parse(const char *text, enum dimension dimension, double *value, GError **error)
{
    const struct dimension_row *row = &dimensions[dimension];
    g_autofree char *copy = g_strstrip(g_strdup(text));
    /* Alone, strtod() would take `inf`, `nan` and `0x10` too. */
    g_autofree char *digits = g_strndup(copy, strspn(copy, "+-0123456789.eE"));
    char *end;
    double number = g_ascii_strtod(digits, &end);
    if (end == digits)
        return refuse(error, row, "it does not begin with a number");
    if (number < 0)
        return refuse(error, row, "it is negative");
    const char *unit = g_strchug(copy + (end - digits));
    double scale = number == 0 && !*unit ? 1 : unit_scale(unit, dimension);
    if (dimension == DIMENSION_FRACTION && !*unit && number >= 1)
        scale = unit_scale("%", dimension);
    if (scale == 0)
        return refuse(error, row, unit_fault(unit, dimension));
    /* Dividing by a power of ten rounds once, so 20us is the double nearest to 0.00002. */
    double result = fabs(scale < 0.1 ? number / round(1 / scale) : number * scale);
    if (result < row->least || result > row->most) {
        g_autofree char *fault = g_strconcat("it must be ", row->range, NULL);
        return refuse(error, row, fault);
    }
    *value = result;
    return true;
}

char *quantity_format(double value, enum dimension dimension)
{
    const struct unit *unit = dimensions[dimension].printed;
    while (unit[1].name && value >= unit[1].scale * 0.9995)
        unit++;
    double number = value / unit->scale;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, number >= 999.5 && number < 1e15 ? "%.0f" : "%.3g", number);
    bool is_attached = dimension == DIMENSION_FRACTION || dimension == DIMENSION_FACTOR;
    return g_strconcat(digits, is_attached ? "" : " ", unit->name, NULL);
}
