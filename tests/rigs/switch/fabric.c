#include "fabric.h"

#include "../fakehfi/unit.h"
#include "chip.h"

#include <err.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    PACKETS_A_TURN = 64,
    /* In microseconds */
    SHORTEST_PAUSE = 20,
    LONGEST_PAUSE = 2000,
    SURVEY_INTERVAL = 10000,
};

struct unit {
    const char *directory; /* NULL if no unit has this LID */
    int table;
    int contexts;
    bool count_is_stale;
    struct chip chips[USER_CONTEXTS];
};

static struct unit units[WIRE_LIDS];
static struct wire *wire;
static bool is_tracing;
static unsigned short loss_seed[3];

void fabric_add_unit(const char *directory)
{
    int lid = unit_lid(directory);
    int contexts = unit_contexts(directory);

    if (contexts < 0 || contexts > USER_CONTEXTS)
        errx(EXIT_FAILURE, "%s is not a unit of at most %d contexts", directory, USER_CONTEXTS);
    if (lid == 0)
        return;
    if (lid >= WIRE_LIDS || units[lid].directory)
        errx(EXIT_FAILURE, "%s needs a LID of its own, below %d", directory, WIRE_LIDS);
    units[lid].directory = directory;
    units[lid].contexts = contexts;
    units[lid].table = unit_open_table(directory);
    if (units[lid].table < 0)
        err(EXIT_FAILURE, "%s", directory);
}

static int64_t microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static bool is_to_be_lost(void)
{
    struct wire_directory *directory = &wire->directory;

    if (directory->packets_to_lose == 0)
        return nrand48(loss_seed) % 1000 < directory->loss_per_thousand;
    directory->packets_to_lose--;
    return true;
}

/* Returns what became of the packet. */
static const char *route(const struct packet *packet)
{
    unsigned lid = be16toh(packet->header.to_lid);
    unsigned context = packet->header.to_context - FIRST_USER_CONTEXT;
    const char *obstacle = "no such address";

    if (is_to_be_lost()) {
        wire->directory.lost++;
        return "lost";
    }
    if (lid < WIRE_LIDS && context < USER_CONTEXTS)
        obstacle = chip_deliver(&units[lid].chips[context], packet);
    if (obstacle) {
        wire->directory.dropped++;
        return obstacle;
    }
    wire->directory.carried++;
    wire->directory.tid += packet_names_tid(packet);
    return "carried";
}

static bool take_packet(struct chip *chip, struct packet *packet)
{
    if (chip_take(chip, packet))
        return true;
    if (!chip_take_sdma(chip, packet))
        return false;
    wire->directory.sdma++;
    return true;
}

/* Returns whether the context had anything to send. */
static bool serve_context(int lid, int context)
{
    static struct packet packet;
    struct chip *chip = &units[lid].chips[context];
    int count = 0;

    for (; chip->memory && count < PACKETS_A_TURN && take_packet(chip, &packet); count++) {
        const char *fate = route(&packet);

        if (is_tracing)
            fprintf(stderr, "%.6f %d:%d -> %d:%d opcode %02x, %zu bytes: %s\n",
                    (double)microseconds() / 1e6, lid, FIRST_USER_CONTEXT + context,
                    be16toh(packet.header.to_lid), packet.header.to_context, packet.header.opcode,
                    packet_payload_bytes(&packet), fate);
    }
    return count > 0;
}

static bool serve_unit(int lid)
{
    bool has_worked = false;

    for (int context = 0; context < units[lid].contexts; context++) {
        struct opening *opening = &wire->directory.openings[lid][context];

        has_worked |= serve_context(lid, context);
        if (opening->is_asked) {
            units[lid].chips[context] =
                (struct chip){&wire->contexts[lid][context], units[lid].directory, context,
                              .job_key = opening->job_key};
            chip_open(&units[lid].chips[context]);
            opening->is_asked = false;
            has_worked = true;
        }
    }
    return has_worked;
}

/* Closes the contexts whose holders have gone, however they went, and corrects the free count.
 * Returns whether the unit needs another look. */
static bool survey_unit(int lid)
{
    struct unit *unit = &units[lid];
    bool is_in_use = false;

    for (int context = 0; context < unit->contexts; context++) {
        if (!unit->chips[context].memory)
            continue;
        if (unit_is_busy(unit->table, context) || serve_context(lid, context)) {
            is_in_use = true;
            continue;
        }
        unit->chips[context].memory = NULL;
        unit->count_is_stale = true;
    }
    if (unit->count_is_stale)
        unit->count_is_stale = !unit_count_free(unit->directory, false);
    return is_in_use || unit->count_is_stale;
}

static bool for_each_unit(bool (*visit)(int lid))
{
    bool any = false;

    for (int lid = 1; lid < WIRE_LIDS; lid++)
        any |= visit(lid);
    return any;
}

/* The rings must be polled while a context is open: the less often, the longer they are quiet. */
static struct timespec pause_after(int64_t quiet)
{
    int64_t pause = SHORTEST_PAUSE + quiet / 8;

    return (struct timespec){.tv_nsec = 1000 * (pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE)};
}

void fabric_run(struct wire *shared)
{
    int64_t last_work = 0;
    int64_t last_survey = 0;
    bool is_in_use = false;

    wire = shared;
    is_tracing = getenv("WIRE_TRACE") != NULL;
    for (uint32_t bell = 0; wire->directory.is_running; bell = wire->directory.doorbell) {
        bool has_worked = for_each_unit(serve_unit);
        int64_t now = microseconds();

        if (now - last_survey >= SURVEY_INTERVAL) {
            is_in_use = for_each_unit(survey_unit);
            last_survey = now;
        }
        if (has_worked) {
            is_in_use = true;
            last_work = now;
            continue;
        }

        struct timespec pause = is_in_use ? pause_after(now - last_work) : (struct timespec){1, 0};
        syscall(SYS_futex, &wire->directory.doorbell, FUTEX_WAIT, bell, &pause);
    }
}
