#include "monitor/number.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_DIGITS = 20,
};

char *pl_write_integer(char *to, uint64_t value)
{
    /* Twice the size, so that the copy below has a constant length and needs no call. */
    char digits[2 * MAX_DIGITS] = {0};
    char *first = digits + MAX_DIGITS;
    do {
        *--first = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    memcpy(to, first, MAX_DIGITS);
    return to + (digits + MAX_DIGITS - first);
}

char *pl_write_real(char *to, double value)
{
    if (value >= 0 && value < 0x1p64 && value == (double)(uint64_t)value)
        return pl_write_integer(to, (uint64_t)value);
    int length = snprintf(to, PL_NUMBER_SIZE, "%.15g", value);
    char *comma = memchr(to, ',', (size_t)length); /* a script may have called os.setlocale */
    if (comma)
        *comma = '.';
    return to + length;
}

static bool is_power_of_ten(uint64_t value)
{
    while (value % 10 == 0)
        value /= 10;
    return value == 1;
}

char *pl_write_scaled(char *to, uint64_t value, uint64_t multiplier, uint64_t divisor)
{
    uint64_t product;
    if (__builtin_mul_overflow(value, multiplier, &product) || !is_power_of_ten(divisor))
        return pl_write_real(to, (double)value * (double)multiplier / (double)divisor);
    if (divisor == 1)
        return pl_write_integer(to, product);
    to = pl_write_integer(to, product / divisor);
    uint64_t rest = product % divisor;
    if (rest)
        *to++ = '.';
    while (rest) {
        divisor /= 10;
        *to++ = (char)('0' + rest / divisor);
        rest %= divisor;
    }
    return to;
}
