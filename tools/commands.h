/* The subcommands. Each is defined at the end of its own file. */
#pragma once

#include "arguments.h"

extern const struct subcommand plan_subcommand;
extern const struct subcommand exec_subcommand;
extern const struct subcommand show_subcommand;
extern const struct subcommand audit_subcommand;
extern const struct subcommand report_subcommand;
extern const struct subcommand doctor_subcommand;
