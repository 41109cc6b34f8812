/* What is loaded into tasks that share a context. */
#include "runtimes/runtimes.h"

const struct runtime sharers_runtime = {0};
