/* Plays the chips of stand-in units and the switch between them, so that the real libpsm2 and OPX
 * take their paths between nodes. It knows nothing of sharing, which they do in software, and does
 * not model timing. */
#include "../fakehfi/unit.h"
#include "fabric.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "usage: hfi-switch WIRE start UNIT...   make the file WIRE, join the units with these sysfs\n"
    "                                       directories, and carry packets in the background\n"
    "       hfi-switch WIRE stop\n"
    "       hfi-switch WIRE loss N          from now on, lose N packets in 1,000\n"
    "       hfi-switch WIRE lose N          lose the next N packets\n"
    "       hfi-switch WIRE counts          print the packets carried, lost and dropped, and\n"
    "                                       those that went by SDMA and to a TID\n"
    "Started with WIRE_TRACE set, it describes each packet on standard error.\n";

static struct wire *map_wire(const char *path, int flags)
{
    int fd = open(path, O_RDWR | flags, 0666);

    /* Every user's tasks map it. */
    if (fd < 0 || (flags & O_CREAT && (fchmod(fd, 0666) || ftruncate(fd, sizeof(struct wire)))))
        err(EXIT_FAILURE, "%s", path);

    struct wire *wire = mmap(NULL, sizeof *wire, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (wire == MAP_FAILED)
        err(EXIT_FAILURE, "%s", path);
    close(fd);
    return wire;
}

static void start(const char *path, char **units)
{
    struct wire *wire = map_wire(path, O_CREAT | O_EXCL);
    char target[PATH_MAX];
    char link[PATH_MAX];

    if (!realpath(path, target))
        err(EXIT_FAILURE, "%s", path);
    for (; *units; units++) {
        fabric_add_unit(*units);
        if (!unit_path(link, *units, WIRE_LINK) || symlink(target, link) < 0)
            err(EXIT_FAILURE, "%s", *units);
    }
    wire->directory.is_running = true;
    if (daemon(true, true) < 0)
        err(EXIT_FAILURE, "daemon");
    fabric_run(wire);
}

static uint32_t parse_count(const char *text)
{
    char *end;
    unsigned long count = strtoul(text, &end, 10);

    if (end == text || *end || count > UINT32_MAX)
        errx(EXIT_FAILURE, "'%s' is not a number of packets", text);
    return (uint32_t)count;
}

static bool control(struct wire_directory *directory, const char *command, const char *argument)
{
    if (!argument && strcmp(command, "stop") == 0)
        directory->is_running = false;
    else if (argument && strcmp(command, "loss") == 0)
        directory->loss_per_thousand = parse_count(argument);
    else if (argument && strcmp(command, "lose") == 0)
        directory->packets_to_lose = parse_count(argument);
    else if (!argument && strcmp(command, "counts") == 0)
        printf("carried=%" PRIu64 " lost=%" PRIu64 " dropped=%" PRIu64 " sdma=%" PRIu64
               " tid=%" PRIu64 "\n",
               directory->carried, directory->lost, directory->dropped, directory->sdma,
               directory->tid);
    else
        return false;
    wire_wake_switch(directory);
    return true;
}

int main(int argc, char **argv)
{
    if (argc > 3 && strcmp(argv[2], "start") == 0) {
        start(argv[1], argv + 3);
        return EXIT_SUCCESS;
    }
    if ((argc == 3 || argc == 4) && control(&map_wire(argv[1], 0)->directory, argv[2], argv[3]))
        return EXIT_SUCCESS;
    fputs(usage, stderr);
    return EXIT_FAILURE;
}
