/* Which GPUs a step may use, and whether we or the user divide them. */
#pragma once

#include "base/notes.h"
#include "plan/step-gpus.h"

/* Fills `gpus`, which starts as {0} and is cleared by the caller in any case. */
int gpus_choose(const struct inputs *inputs, struct step_gpus *gpus, struct notes *notes,
                struct libbind_error **error);

void step_gpus_clear(struct step_gpus *gpus);
