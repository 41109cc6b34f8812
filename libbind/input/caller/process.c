#include "input/caller/process.h"

#include <argz.h>
#include <envz.h>
#include <fnmatch.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct words process_read(pid_t pid, const char *file)
{
    char path[sizeof "/proc/-2147483648/cmdline"];
    struct words words = {0};

    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    FILE *source = pid ? fopen(path, "re") : NULL;
    FILE *copy = source ? open_memstream(&words.text, &words.length) : NULL;
    if (copy) {
        char block[BUFSIZ];
        for (size_t count; (count = fread(block, 1, sizeof block, source)) > 0;)
            fwrite(block, 1, count, copy);
        fclose(copy);
    }
    if (source)
        fclose(source);
    return words.text ? words : (struct words){0};
}

pid_t process_parent(pid_t pid)
{
    char *status = process_read(pid, "stat").text;
    /* The name, which may hold any character, is in brackets. The state comes next. */
    const char *name_end = status ? strrchr(status, ')') : NULL;
    pid_t parent = name_end ? (pid_t)strtol(name_end + strlen(") S"), NULL, 10) : 0;

    free(status);
    return parent;
}

bool process_is_named(pid_t pid, const char *pattern)
{
    char *name = process_read(pid, "comm").text;

    if (!name)
        return false;
    *strchrnul(name, '\n') = '\0';
    bool matches = fnmatch(pattern, name, FNM_EXTMATCH) == 0;
    free(name);
    return matches;
}

const char *words_find(struct words words, const char *pattern)
{
    const char *word = argz_next(words.text, words.length, NULL);

    while (word && fnmatch(pattern, word, FNM_EXTMATCH) != 0)
        word = argz_next(words.text, words.length, word);
    return word;
}

bool process_shares_variables(pid_t pid, const char *const *names, size_t count)
{
    struct words environment = process_read(pid, "environ");
    bool shares = environment.text != NULL;

    for (size_t i = 0; shares && i < count; i++) {
        if (!names[i])
            continue;
        const char *theirs = envz_get(environment.text, environment.length, names[i]);
        const char *ours = getenv(names[i]);
        shares = theirs && ours ? strcmp(theirs, ours) == 0 : theirs == ours;
    }
    free(environment.text);
    return shares;
}

bool process_cpus(pid_t pid, struct set *cpus)
{
    *cpus = (struct set){0};
    return sched_getaffinity(pid, sizeof *cpus, (cpu_set_t *)cpus->words) == 0;
}
