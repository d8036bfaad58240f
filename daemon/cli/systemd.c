#include "systemd.h"

#include "landfall/base/mem.h"
#include "landfall/base/units.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

void systemd_notify(const char *state)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = path ? strlen(path) : 0;
    if (!length || length >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, length);
    if (*path == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return;
    sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
    close(fd);
}

void systemd_notify_reloading(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    char *state = xasprintf("RELOADING=1\nMONOTONIC_USEC=%lld",
                            (long long)now.tv_sec * 1000000 + now.tv_nsec / 1000);
    systemd_notify(state);
    free(state);
}

millis systemd_watchdog_interval(void)
{
    const char *text = getenv("WATCHDOG_USEC");
    int64_t micros;
    return text && parse_count(text, &micros) == 0 && micros ? max64(micros / 2000, 1) : 0;
}
