/* Follows a server's clock through the Date headers of its replies. */
#pragma once

#include "landfall/base/clock.h"

#include <stdbool.h>

/* Offsets from the monotonic clock. */
struct server_clock {
    millis trusted; /* never ahead of the server */
    millis latest;  /* of the last reply, trusted or not; requests are signed by it */
};

struct server_clock server_clock_start(millis mono, millis wall);
/* Takes in a reply. False if its date is a jump that no other reply has confirmed yet: one such
 * reply must not age every upload by a day. */
bool server_clock_observe(struct server_clock *clock, millis date, millis sent, millis received);
