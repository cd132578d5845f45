#include "base/clock.h"

#include <limits.h>
#include <time.h>

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * PL_TICKS_PER_SECOND + (uint64_t)now.tv_nsec / 100;
}

uint64_t pl_clock_now(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

uint64_t pl_clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

int pl_clock_milliseconds_until(uint64_t deadline)
{
    uint64_t now = pl_clock_now();
    if (deadline <= now)
        return 0;
    uint64_t milliseconds = (deadline - now - 1) / PL_TICKS_PER_MILLISECOND + 1;
    return milliseconds > INT_MAX ? INT_MAX : (int)milliseconds;
}
