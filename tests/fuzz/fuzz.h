/* What the fuzz targets share. A target aborts where a result breaks a rule. */
#pragma once

#include "input/node/node.h"

#include <stdint.h>

#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition, __FILE__, __LINE__))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void broken(const char *condition, const char *file, int line);

/* An input cut into lines, each in a block of its own so that ASan sees a read past its end. */
struct lines {
    char **at; /* ends with NULL */
    unsigned count;
};

struct lines lines_split(const uint8_t *data, size_t size);

/* Returns "" past the last line. */
const char *line_at(struct lines lines, unsigned index);

void lines_free(struct lines lines);

/* Requires an error that blames the input, in one printable line, and frees it. */
void require_refusal(struct libbind_error *error);

/* Returns one of a few small machines, which between them have every kind of part. */
const struct libbind_node *small_node(unsigned choice);

/* Makes a step of 1 to 40 tasks. */
struct libbind_step *small_step(unsigned choice);

/* Returns a plan that gives every task CPUs of the node, or NULL for a proper refusal. */
struct libbind_plan *checked_plan(const struct libbind_node *node, const char *policy,
                                  const struct libbind_step *step);

/* Plans a node of any shape under a few policies, and draws it. */
void exercise_node(const struct libbind_node *node, unsigned choice);
