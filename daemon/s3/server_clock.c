#include "server_clock.h"

#define JUMP (10 * MINUTE)

struct server_clock server_clock_start(millis mono, millis wall)
{
    /* A second behind, so that the first reply sets it. */
    return (struct server_clock){.trusted = wall - mono - SECOND, .latest = wall - mono};
}

bool server_clock_observe(struct server_clock *clock, millis date, millis sent, millis received)
{
    /* The server stamped the reply between `sent` and `received`, and dropped the fraction. */
    millis least = date - received, most = date + SECOND - sent;
    bool expected = clock->trusted >= least - JUMP && clock->trusted <= most + JUMP;
    bool confirmed = clock->latest >= least - JUMP && clock->latest <= most + JUMP;
    clock->latest = least;
    if (!expected && !confirmed)
        return false;
    if (clock->trusted < least || clock->trusted >= most)
        clock->trusted = least;
    return true;
}
