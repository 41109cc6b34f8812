/* Draws a plan. Every number is whole, since printf's decimal point depends on the locale. */
#include "output/svg.h"

#include <stdlib.h>
#include <string.h>

enum {
    HEADING_HEIGHT = 44,
    KEY_HEIGHT = 34,
    LEAST_WIDTH = 620,
    TITLE_LETTER_WIDTH = 9,
};

static const char style[] =
    "<style>\n"
    "text{font:11px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1b1f24}\n"
    ".heading{font-size:14px;font-weight:bold}\n"
    ".name{font-weight:bold}\n"
    ".caption{font-size:8px;fill:#4a525b;text-anchor:middle}\n"
    ".seat{font-weight:bold;text-anchor:middle}\n"
    ".package{fill:#e6e9ed;stroke:#7d8590}\n"
    ".domain{fill:#f6f8fa;stroke:#9aa4af}\n"
    ".cache{fill:#edf0f3;stroke:#c3cad2}\n"
    ".outline{fill:none;stroke:#57606a}\n"
    ".busy,.idle{fill:#fff}\n"
    ".foreign{fill:url(#hatch)}\n"
    "</style>\n"
    "<pattern id=\"hatch\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\" "
    "patternTransform=\"rotate(45)\"><rect width=\"5\" height=\"5\" fill=\"#dfe2e6\"/>"
    "<rect width=\"2\" height=\"5\" fill=\"#c6ccd2\"/></pattern>\n";

struct area {
    unsigned x;
    unsigned y;
    unsigned width;
    unsigned height;
};

/* Names come from topology files, which may hold bytes that XML does not allow. */
static void add_escaped(struct text *svg, const char *string, size_t most)
{
    for (size_t i = 0; i < most && string[i]; i++) {
        unsigned char letter = (unsigned char)string[i];

        if (strchr("<>&\"'", letter))
            text_add(svg, "&#%u;", letter);
        else
            text_add(svg, "%c", letter < ' ' || letter > '~' ? '?' : letter);
    }
}

static void draw_text(struct text *svg, const char *class, unsigned x, unsigned y,
                      const char *string)
{
    text_add(svg, "<text class=\"%s\" x=\"%u\" y=\"%u\">", class, x, y);
    add_escaped(svg, string, strlen(string));
    text_add(svg, "</text>");
}

static void draw_area(struct text *svg, const char *class, struct area area, unsigned radius)
{
    text_add(svg, "<rect class=\"%s\" x=\"%u\" y=\"%u\" width=\"%u\" height=\"%u\" rx=\"%u\"/>",
             class, area.x, area.y, area.width, area.height, radius);
}

/* Steps round the hues by the golden angle, so that neighbours differ most, and through three
 * shades that are all light enough to write on. */
static unsigned task_colour(unsigned task)
{
    static const unsigned shades[][2] = {{0x88, 0xf5}, {0xb8, 0xff}, {0x88, 0xd8}};
    const unsigned *shade = shades[task / 5 % COUNT_OF(shades)];
    unsigned hue = (2100 + task * 1375) % 3600; /* in tenths of a degree */
    unsigned colour = 0;

    for (unsigned peak = 0; peak < 3600; peak += 1200) {
        unsigned away = (hue + 3600 - peak) % 3600;
        away = away > 1800 ? 3600 - away : away;
        unsigned strength = away < 600 ? 600 : away < 1200 ? 1200 - away : 0;

        colour = colour << 8 | (shade[0] + (shade[1] - shade[0]) * strength / 600);
    }
    /* The lowest bits, which the eye misses, keep any 512 neighbours' colours distinct. */
    return (colour & 0xf8f8f8) | (task & 0700) << 10 | (task & 070) << 5 | (task & 07);
}

/* Divides an area among its tasks, across or down. The last of `most` seats counts any others. */
static void draw_seats(struct text *svg, const struct seats *seats, struct area area, unsigned most,
                       bool across)
{
    unsigned count = least_of(seats->count, most);

    for (unsigned i = 0; i < count; i++) {
        struct area seat = area;
        unsigned *start = across ? &seat.x : &seat.y;
        unsigned *length = across ? &seat.width : &seat.height;
        bool others = i + 1 == count && seats->count > count;

        *start += *length * i / count;
        *length = *length * (i + 1) / count - *length * i / count;
        if (!others)
            text_add(svg, "<rect x=\"%u\" y=\"%u\" width=\"%u\" height=\"%u\" fill=\"#%06x\"/>",
                     seat.x, seat.y, seat.width, seat.height, task_colour(seats->tasks[i]));
        text_add(svg, "<text class=\"seat\" x=\"%u\" y=\"%u\">%s%u</text>", seat.x + seat.width / 2,
                 seat.y + seat.height / 2 + 4, others ? "+" : "",
                 others ? seats->count - i : seats->tasks[i]);
    }
}

static const char *state_of(const struct seats *seats, bool ours)
{
    return seats->count ? "busy" : ours ? "idle" : "foreign";
}

static void draw_core(struct text *svg, const struct picture *picture, const struct core *core,
                      struct area area)
{
    const struct libbind_step *step = picture->plan->step;
    struct area cell = {area.x, area.y, area.width, svg_cpu_height(picture)};

    for (unsigned cpu = core->cpus.first; cpu < span_end(core->cpus); cpu++) {
        const struct seats *seats = &picture->cpus[cpu];
        unsigned os = picture->plan->node->cpus[cpu].os;
        struct area seating = {cell.x, cell.y + CAPTION_HEIGHT, cell.width,
                               cell.height - CAPTION_HEIGHT};

        text_add(svg, "<g id=\"cpu%u\">", os);
        draw_area(svg, state_of(seats, !step->has_cpus || set_has(&step->cpus, os)), cell, 0);
        text_add(svg, "<text class=\"caption\" x=\"%u\" y=\"%u\">%u%s</text>",
                 cell.x + cell.width / 2, cell.y + CAPTION_HEIGHT - 2, os,
                 core->kind == CORE_EFFICIENCY ? "e" : "");
        draw_seats(svg, seats, seating, picture->cpu_seats, false);
        text_add(svg, "</g>\n");
        cell.y += cell.height;
    }
    draw_area(svg, "outline", area, 0);
}

static void draw_device(struct text *svg, const struct box *box, struct area area)
{
    struct area seating = {area.x, area.y + area.height - SEAT_HEIGHT, area.width, SEAT_HEIGHT};
    unsigned middle = area.x + area.width / 2;

    text_add(svg, "<g id=\"%s%u\">", box->kind == BOX_GPU ? "gpu" : "adapter", box->index);
    draw_area(svg, state_of(box->seats, box->ours), area, 0);
    draw_seats(svg, box->seats, seating, DEVICE_SEATS, true);
    draw_area(svg, "outline", area, 0);
    draw_text(svg, "seat", middle, area.y + LABEL_HEIGHT - 1, text_string(&box->label));
    draw_text(svg, "caption", middle, seating.y - 3, text_string(&box->caption));
    text_add(svg, "</g>\n");
}

/* Also makes the positions of the boxes that it holds absolute. */
static void draw_box(struct text *svg, const struct picture *picture, const struct box *box)
{
    static const char *const classes[] = {
        [BOX_PACKAGE] = "package",
        [BOX_DOMAIN] = "domain",
        [BOX_CACHE] = "cache",
    };
    struct box *const lists[] = {box->parts.first, box->devices.first};
    struct area area = {box->x, box->y, box->width, box->height};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (struct box *inner = lists[i]; inner; inner = inner->next) {
            inner->x += box->x;
            inner->y += box->y;
        }
    }
    if (box->kind == BOX_CORE) {
        draw_core(svg, picture, &picture->plan->node->cores[box->index], area);
    } else if (box->kind == BOX_GPU || box->kind == BOX_ADAPTER) {
        draw_device(svg, box, area);
    } else if (box->kind != BOX_NODE) {
        draw_area(svg, classes[box->kind], area, 4);
        draw_text(svg, box->kind == BOX_CACHE ? "label" : "name", area.x + PADDING,
                  area.y + LABEL_HEIGHT - 1, text_string(&box->label));
        text_add(svg, "\n");
    }
}

static void draw_heading(struct text *svg, const struct libbind_plan *plan, const char *policy,
                         unsigned width)
{
    const struct libbind_node *node = plan->node;
    size_t room = width / TITLE_LETTER_WIDTH - sizeof("65536 tasks: ...");

    text_add(svg, "<text class=\"heading\" x=\"%u\" y=\"19\">%u task%s: ", PADDING,
             plan->placement.task_count, plural(plan->placement.task_count));
    add_escaped(svg, policy, room);
    text_add(svg, "%s</text>\n", strlen(policy) > room ? "..." : "");

    text_add(svg, "<text x=\"%u\" y=\"36\">%u core%s, %u CPU%s", PADDING, node->core_count,
             plural(node->core_count), node->cpu_count, plural(node->cpu_count));
    if (plan->placement.keeps_cpus)
        text_add(svg, "; the masks are left as they were");
    else if (plan->policy.bind != LEVEL_CORE)
        text_add(svg, "; the masks are drawn before bind= widens them");
    text_add(svg, "</text>\n");
}

static void draw_key(struct text *svg, const struct picture *picture, unsigned y)
{
    const struct libbind_node *node = picture->plan->node;
    const struct {
        const char *state;
        const char *meaning;
    } keys[] = {{"busy", "in use"}, {"idle", "idle"}, {"foreign", "not the step's"}};
    struct area area = {PADDING, y, 5 * LETTER_WIDTH, CAPTION_HEIGHT + SEAT_HEIGHT};
    unsigned baseline = y + area.height / 2 + 4;
    bool hybrid = false;

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        draw_area(svg, keys[i].state, area, 0);
        draw_text(svg, "caption", area.x + area.width / 2, y + CAPTION_HEIGHT - 2, "CPU");
        if (!i) {
            text_add(svg, "<rect x=\"%u\" y=\"%u\" width=\"%u\" height=\"%u\" fill=\"#%06x\"/>",
                     area.x, y + CAPTION_HEIGHT, area.width, SEAT_HEIGHT, task_colour(0));
            draw_text(svg, "seat", area.x + area.width / 2, y + area.height - 4, "task");
        }
        draw_area(svg, "outline", area, 0);
        draw_text(svg, "label", area.x + area.width + PADDING, baseline, keys[i].meaning);
        text_add(svg, "\n");
        area.x += area.width + 3 * PADDING + LETTER_WIDTH * (unsigned)strlen(keys[i].meaning);
    }
    for (unsigned core = 0; core < node->core_count; core++)
        hybrid |= node->cores[core].kind == CORE_EFFICIENCY;
    draw_text(svg, "label", area.x, baseline,
              hybrid ? "A column is a core; e: efficiency" : "A column is a core");
}

static void draw_picture(struct text *svg, struct picture *picture, const char *policy)
{
    struct box *node = picture->boxes;
    unsigned width = most_of(node->width, LEAST_WIDTH);
    unsigned height = HEADING_HEIGHT + node->height + KEY_HEIGHT;

    text_add(svg,
             "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" "
             "viewBox=\"0 0 %u %u\">\n%s<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
             width, height, width, height, style);
    /* Half a pixel puts each line on one row of pixels. */
    text_add(svg, "<g transform=\"translate(.5 .5)\">\n");
    draw_heading(svg, picture->plan, policy, width);
    node->y = HEADING_HEIGHT;
    for (unsigned i = 0; i < picture->box_count; i++)
        draw_box(svg, picture, &picture->boxes[i]);
    draw_key(svg, picture, height - KEY_HEIGHT + 1);
    text_add(svg, "\n</g>\n</svg>\n");
}

char *libbind_plan_svg(const struct libbind_plan *plan, struct libbind_error **error)
{
    struct picture picture = {.plan = plan};
    struct text svg = {0};

    if (plan_check_task(plan, 0, error) < 0)
        return NULL;
    char *policy = libbind_policy_text(&plan->policy, NULL);
    if (policy && svg_seat_tasks(&picture) && svg_lay_out(&picture))
        draw_picture(&svg, &picture, policy);
    else
        svg.failed = true;

    for (unsigned i = 0; i < picture.box_count; i++) {
        text_drop(&picture.boxes[i].label, &svg.failed);
        text_drop(&picture.boxes[i].caption, &svg.failed);
    }
    free(picture.boxes);
    free(picture.cpus);
    free(policy);
    return text_finish(&svg, error);
}
