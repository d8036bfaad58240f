#include <stdio.h>

int main(void)
{
    puts("landfall " LANDFALL_VERSION);
    return 0;
}
