/* systemd's notification protocol, which is stable and a few lines long. */
#pragma once

#include "landfall/base/clock.h"

/* Does nothing outside systemd. */
void systemd_notify(const char *state);
void systemd_notify_reloading(void);
/* How often WATCHDOG=1 is due; 0 if no watchdog is set. */
millis systemd_watchdog_interval(void);
