/* What the node's tests share. */
#pragma once

#include "../common.h"
#include "input/node/node.h"

/* Runs a test in an empty directory, with none of hwloc's or libpsm2's variables. */
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)
int enter_scratch(void **state);
int leave_scratch(void **state);

/* Writes a file, and the directories above it. */
void put(const char *text, const char *path_format, ...) __attribute__((format(printf, 2, 3)));
void make_parents(const char *path);

/* Returns a file's text, for the caller to free. */
char *contents(const char *path);

unsigned open_descriptors(void);

#define FIXTURE(name) FIXTURES_DIR "/" name ".xml"

/* Each fails the test unless it gets a node whose indexes are in bounds. */
struct libbind_node *load(const char *topology);
struct libbind_node *discover(const char *cache);

/* Checks an error's code and that its message has `words`, and frees it. */
void assert_error(struct libbind_error *error, enum libbind_code code, const char *words);

void assert_cpus(const struct libbind_node *node, enum libbind_part part, const char *indexes,
                 const char *expected);

/* Each compares a table with a digest of it. Devices are given as NAME@FIRST_CORE+CORES. */
void assert_domains(const struct libbind_node *node, const char *expected);
void assert_core_kinds(const struct libbind_node *node, const char *expected);
void assert_memories(const struct libbind_node *node, const char *expected);
void assert_gpus(const struct libbind_node *node, const char *expected);
void assert_adapters(const struct libbind_node *node, const char *expected);
void assert_units(const struct libbind_node *node, const char *expected);
