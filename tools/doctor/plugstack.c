/* The plugin's line in plugstack.conf. A wrong argument there turns the site's default off, and a
 * wrong path loses records, while every job still runs. */
#include "doctor.h"

#include "allocate.h"
#include "arguments.h"
#include "state.h"
#include "table.h"

#include <errno.h>
#include <glob.h>
#include <libbind.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PLUGIN_NAME "bind_policy.so"
#define SEPARATORS " \t\n"

enum {
    DEEPEST_INCLUDE = 8
};

struct search {
    struct plugstack *found;
    unsigned lines; /* that name the plugin */
    bool well;
};

/* Returns the path of `name` as seen from the directory of `file`. The caller frees it. */
static char *beside(const char *file, const char *name)
{
    const char *slash = *name == '/' ? NULL : strrchr(file, '/');
    return format_text("%.*s%s", slash ? (int)(slash + 1 - file) : 0, file, name);
}

static bool check_record_file(const char *path)
{
    struct stat status;
    if (lstat(path, &status) == 0)
        return S_ISREG(status.st_mode) ||
               fault("record= names something that is not a plain file; give another path");
    char *directory = beside(path, ".");
    bool exists = stat(directory, &status) == 0 || errno == EACCES;
    free(directory);
    return exists || fault("the directory of record= does not exist, so records are lost; make it");
}

/* Jobs load or run these files. */
static bool check_files(char *const *arguments)
{
    static const char *const names[] = {"mux=", "command="};
    bool well = true;
    for (; *arguments; arguments++) {
        for (size_t i = 0; i < COUNT(names); i++) {
            size_t length = strlen(names[i]);
            if (strncmp(*arguments, names[i], length) == 0 &&
                access(*arguments + length, R_OK) != 0)
                well = fault("the file of %s cannot be read: %s; install it on this node", names[i],
                             strerror(errno));
        }
    }
    return well;
}

/* `words` are the plugin's path and its arguments. A bare name is somewhere in Slurm's PluginDir.
 */
static bool check_line(char *const *words, struct plugstack *found)
{
    struct libbind_launch *launch = need(libbind_launch_new(words + 1, NULL));
    const char *mistake = libbind_launch_site(launch, LIBBIND_SITE_MISTAKE);
    const char *record = libbind_launch_site(launch, LIBBIND_SITE_RECORD);
    char *node = node_name();

    found->plugin = *words[0] == '/' ? need(strdup(words[0])) : NULL;
    found->state = format_text("%s/%s", libbind_launch_site(launch, LIBBIND_SITE_STATE), node);
    bool well = mistake ? fault("%s", mistake) : check_files(words + 1);
    if (record && *record == '/')
        well = check_record_file(record) && well;
    free(node);
    libbind_launch_free(launch);
    return well;
}

static void take_line(struct search *search, const char *path, unsigned number, char *const *words)
{
    printf("  %s:%u:", path, number);
    for (char *const *word = words; *word; word++) {
        char *escaped = escape(*word, "");
        printf(" %s", escaped);
        free(escaped);
    }
    putchar('\n');
    if (search->lines++ > 0)
        search->well = fault("this loads the plugin a second time; keep one line");
    else if (strcmp(words[0], "required") != 0 && strcmp(words[0], "optional") != 0)
        search->well = fault("Slurm ignores this line; begin it with 'required' or 'optional'");
    else
        search->well = check_line(words + 1, search->found) && search->well;
}

static void read_file(struct search *search, const char *path, unsigned depth);

static void read_included(struct search *search, const char *path, const char *name, unsigned depth)
{
    glob_t files = {0};
    char *pattern = beside(path, name);
    if (depth > DEEPEST_INCLUDE)
        search->well = fault("%s includes itself; remove that line", path);
    else
        glob(pattern, 0, NULL, &files);
    for (size_t i = 0; search->well && i < files.gl_pathc; i++)
        read_file(search, files.gl_pathv[i], depth);
    globfree(&files);
    free(pattern);
}

/* Splits a line as Slurm does, which knows no quotes. The caller frees the array. */
static char **split_line(char *line, size_t *count)
{
    char **words = NULL;
    *strchrnul(line, '#') = '\0';
    *count = 0;
    while ((*APPEND(words, *count) = strtok_r(NULL, SEPARATORS, &line)))
        continue;
    --*count;
    return words;
}

static void read_file(struct search *search, const char *path, unsigned depth)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t size;
    for (unsigned number = 1; file && getline(&line, &size, file) > 0; number++) {
        size_t count;
        char **words = split_line(line, &count);
        if (count > 1 && strcmp(words[0], "include") == 0)
            read_included(search, path, words[1], depth + 1);
        else if (count > 0 &&
                 (strstr(words[0], PLUGIN_NAME) || (count > 1 && strstr(words[1], PLUGIN_NAME))))
            take_line(search, path, number, words);
        free(words);
    }
    if (!file || ferror(file))
        search->well = fault("cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    free(line);
}

bool check_plugstack(const char *given, struct plugstack *found)
{
    const char *configuration = getenv("SLURM_CONF");
    char *path = given ? need(strdup(given))
                       : beside(configuration ? configuration : SLURM_DIRECTORY, "plugstack.conf");
    struct search search = {.found = found, .well = true};

    printf("plugstack: %s\n", path);
    if (given || access(path, F_OK) == 0)
        read_file(&search, path, 0);
    free(path);
    if (search.lines > 0 || !search.well)
        return search.well;
    if (given)
        return fault("no line in it loads " PLUGIN_NAME "; add one, as bind_policy(8) shows");
    puts("  no line there loads the plugin; --plugstack names another file");
    return true;
}
