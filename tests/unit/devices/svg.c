/* What the picture shows, and that its boxes nest without overlapping. */
#include "scene.h"

#include "output/svg.h"

#include <stdlib.h>
#include <string.h>

static const char *draw(struct scene *scene)
{
    free(scene->text);
    scene->text = libbind_plan_svg(scene->plan, NULL);
    assert_non_null(scene->text);
    return scene->text;
}

/* Whether the group with an id holds some text. */
static bool shows(const char *svg, const char *id, const char *words)
{
    const char *start = strstr(svg, id);

    assert_non_null(start);
    return memmem(start, (size_t)(strstr(start, "</g>") - start), words, strlen(words)) != NULL;
}

static void busy_idle_and_foreign_parts_differ(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_AMD);
    add_adapter(scene, ADAPTER_INFINIBAND, "mlx5_0", DOMAIN(0))->active = false;
    new_step(scene, 1, NULL);
    give_gpus(scene, "0-1", false);
    assert_int_equal(libbind_step_set_text(scene->step, LIBBIND_STEP_CPUS, "0-3", NULL), 0);
    plan(scene, "threads=2,gpu=1");

    const char *svg = draw(scene);
    assert_true(shows(svg, "\"cpu1\"", "busy"));
    assert_true(shows(svg, "\"cpu2\"", "idle"));
    assert_true(shows(svg, "\"cpu4\"", "foreign"));
    assert_true(shows(svg, "\"gpu0\"", "busy"));
    assert_true(shows(svg, "\"gpu1\"", "idle"));
    assert_true(shows(svg, "\"gpu2\"", "foreign"));
    assert_true(shows(svg, "\"adapter0\"", "InfiniBand, down"));
}

static void a_crowded_cpu_counts_the_tasks_that_it_cannot_show(void **state)
{
    struct scene *scene = *state;

    use_topology(scene, "core:1 pu:1");
    new_step(scene, MAX_SEATS, NULL);
    plan(scene, "");
    assert_true(shows(draw(scene), "\"cpu0\"", ">15<"));

    new_step(scene, 20, NULL);
    plan(scene, "");
    assert_true(shows(draw(scene), "\"cpu0\"", ">14<"));
    assert_true(shows(draw(scene), "\"cpu0\"", ">+5<"));
}

static void the_size_follows_the_node_and_not_the_step(void **state)
{
    struct scene *scene = *state;

    use_topology(scene, "pack:2 core:256 pu:2");
    new_step(scene, MAX_TASKS, NULL);
    plan(scene, "off");

    const char *svg = draw(scene);
    assert_true(shows(svg, "\"cpu1023\"", ">+65521<"));
    assert_true(strlen(svg) < 3000 * scene->node->cpu_count);
}

static void names_stay_text(void **state)
{
    struct scene *scene = *state;

    add_adapter(scene, ADAPTER_INFINIBAND, "<a b=\"&'\">\001\377", DOMAIN(0));
    new_step(scene, 1, NULL);
    plan(scene, "");
    assert_true(shows(draw(scene), "\"adapter0\"", ">&#60;a b=&#34;&#38;&#39;&#34;&#62;?\?<"));
}

static int by_number(const void *a, const void *b)
{
    return (int)*(const unsigned *)a - (int)*(const unsigned *)b;
}

static void each_of_512_tasks_has_its_own_colour(void **state)
{
    static const char fill[] = "\" fill=\"#";
    struct scene *scene = *state;
    unsigned colours[512];

    use_topology(scene, "pack:2 core:256 pu:1");
    new_step(scene, COUNT_OF(colours), NULL);
    plan(scene, "");

    const char *at = strstr(draw(scene), "\"cpu0\"");
    for (size_t i = 0; i < COUNT_OF(colours); i++) {
        at = strstr(at, fill) + strlen(fill);
        colours[i] = (unsigned)strtoul(at, NULL, 16);
    }
    qsort(colours, COUNT_OF(colours), sizeof(*colours), by_number);
    for (size_t i = 1; i < COUNT_OF(colours); i++)
        assert_int_not_equal(colours[i - 1], colours[i]);
}

static void assert_clear_of(const struct box *box, const struct box *others)
{
    for (const struct box *other = others; other; other = other->next) {
        assert_false(
            span_meets((struct span){box->x, box->width}, (struct span){other->x, other->width}) &&
            span_meets((struct span){box->y, box->height}, (struct span){other->y, other->height}));
    }
}

static void assert_nested(const struct box *box, const struct box *list, const struct box *below)
{
    for (const struct box *inner = list; inner; inner = inner->next) {
        assert_true(inner->x + inner->width < box->width);
        assert_true(inner->y + inner->height < box->height);
        assert_clear_of(inner, inner->next);
        assert_clear_of(inner, below);
    }
}

static void boxes_nest_within_the_page(void **state)
{
    static const char *const topologies[] = {
        "core:1 pu:1",
        "pack:2 [numa] l3:1 core:52 pu:2",
        "pack:2 group:4 [numa] l3:3 core:8 pu:2",
        "pack:24 [numa] l3:1 core:8 pu:2",
        "pack:2 [numa] l3:11 core:2 pu:4",
    };
    struct scene *scene = *state;

    for (size_t i = 0; i < COUNT_OF(topologies); i++) {
        use_topology(scene, topologies[i]);
        for (unsigned gpu = 0; gpu < 12; gpu++)
            add_gpu(scene, VENDOR_NVIDIA, (struct span){0, 1});
        add_adapter(scene, ADAPTER_EFA, "a", (struct span){0, scene->node->core_count});
        new_step(scene, 512, NULL);
        plan(scene, "gpu=split");

        struct picture picture = {.plan = scene->plan};
        assert_true(svg_seat_tasks(&picture) && svg_lay_out(&picture));
        assert_true(picture.boxes->width <= PAGE_WIDTH);
        for (struct box *box = picture.boxes; box < picture.boxes + picture.box_count; box++) {
            assert_nested(box, box->parts.first, box->devices.first);
            assert_nested(box, box->devices.first, NULL);
            text_clear(&box->label);
            text_clear(&box->caption);
        }
        free(picture.boxes);
        free(picture.cpus);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(busy_idle_and_foreign_parts_differ),
        SCENE_TEST(a_crowded_cpu_counts_the_tasks_that_it_cannot_show),
        SCENE_TEST(the_size_follows_the_node_and_not_the_step),
        SCENE_TEST(names_stay_text),
        SCENE_TEST(each_of_512_tasks_has_its_own_colour),
        SCENE_TEST(boxes_nest_within_the_page),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
