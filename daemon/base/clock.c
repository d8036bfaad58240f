#include "landfall/base/clock.h"

#include <openssl/rand.h>
#include <time.h>

static millis read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

millis clock_mono(void)
{
    /* Unlike CLOCK_MONOTONIC this counts a suspend, after which old evidence must look old. */
    return read_clock(CLOCK_BOOTTIME);
}

millis clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

millis jitter(millis most)
{
    uint64_t random = 0;
    RAND_bytes((unsigned char *)&random, sizeof random);
    return (millis)(random % (uint64_t)(most + 1));
}
