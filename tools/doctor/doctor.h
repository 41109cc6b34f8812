/* The checks of bind-policy doctor. Each prints what it finds, and returns whether all is well. */
#pragma once

#include <stdbool.h>

/* Prints a fault and its cure, and returns false. */
bool fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints advice on something that need not be a fault. */
void advise(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define SLURM_DIRECTORY "/etc/slurm/"

/* What the plugin's line says. Each is NULL where it says nothing, and the caller frees it. */
struct plugstack {
    char *plugin;
    char *state; /* this node's directory */
};

/* `given` is the path of plugstack.conf, or NULL for the one beside slurm.conf. */
bool check_plugstack(const char *given, struct plugstack *found);

bool check_libraries(bool has_active_unit);

/* `given` is the plugin's path, or NULL for the installed one. */
bool check_plugin(const char *given);
