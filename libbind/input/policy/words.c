#include "input/policy/words.h"

#include <string.h>

/* clang-format off */
const struct word_row word_rows[WORD_COUNT] = {
    [WORD_LAYOUT] = {NULL, FORM_BARE, 0, {"auto", "compact", "off", "safe"},
        "Spread over the memory domains; fill one after another; do nothing; keep\n"
        "the launcher's masks, and only keep the step from running out of contexts"},
    [WORD_THREADS] = {"threads", FORM_TASKS, MAX_CPUS, {NULL},
        "Give each task the cores for N threads, and no more; or give a size to each\n"
        "task in turn, as in threads=16,16,1*4"},
    [WORD_SPARE] = {"spare", FORM_VALUE, MAX_CPUS, {NULL},
        "Leave the last N cores of each mask out of its thread count and places"},
    [WORD_SMT] = {"smt", FORM_VALUE, MAX_CPUS, {"all"},
        "Whole cores, each counting as one thread; or N hardware threads of each"},
    [WORD_BIND] = {"bind", FORM_VALUE, 0, {"core", "l3", "numa", "socket", "node"},
        "Widen each mask to this level, inside the step's CPUs"},
    [WORD_ORDER] = {"order", FORM_VALUE, 0, {"cpu", "gpu", "cyclic"},
        "Number tasks along the CPUs, along the GPUs, or round the domains"},
    [WORD_CPUS] = {"cpus", FORM_LIST, MAX_CPUS - 1, {NULL},
        "Use only these of the step's CPUs, by OS number"},
    [WORD_NUMA] = {"numa", FORM_LIST, MAX_MEMORY_NODES - 1, {NULL},
        "Use only these NUMA nodes and the step's CPUs beside them"},
    [WORD_RESERVE] = {"reserve", FORM_RESERVE, MAX_CPUS, {"node", "socket", "numa", "l3"},
        "Keep the first N cores of each free"},
    [WORD_CORES] = {"cores", FORM_VALUE, 0, {"all", "performance", "efficiency"},
        "The kind of core to use on a hybrid chip"},
    [WORD_MEM] = {"mem", FORM_VALUE, 0, {"local", "prefer", "bind", "interleave", "hbm", "off"},
        "First touch; prefer the task's nodes; insist on them; interleave over\n"
        "the step's; prefer high-bandwidth memory; leave the inherited policy"},
    [WORD_GPU] = {"gpu", FORM_TASKS, MAX_GPUS, {"keep", "split", "all", "off"},
        "Hide none; divide the step's GPUs; hide none and put task i beside GPU i;\n"
        "ignore GPUs; N a task, or N or 0 for each in turn, as in gpu=1*4,0"},
    [WORD_TILES] = {NULL, FORM_BARE, 0, {"tiles"}, "Count each tile of an Intel card as a GPU"},
    [WORD_NIC] = {"nic", FORM_VALUE, 0, {"auto", "pin", "off"},
        "Find the nearest adapter; also name it to UCX, NCCL and others; ignore them"},
    [WORD_FABRIC] = {"fabric", FORM_VALUE, 0, {"auto", "psm2", "opx", "tcp", "off"},
        "Share Omni-Path contexts where they would run out; declare the use of\n"
        "PSM2 or OPX; keep the step off them; leave the fabric alone"},
    [WORD_ENDPOINTS] = {"endpoints", FORM_VALUE, MAX_STREAMS, {NULL},
        "The fabric endpoints that each task opens, MPI's included (default 1)"},
    [WORD_SHARE] = {"share", FORM_VALUE, MAX_WAYS, {NULL},
        "Put N tasks on each context even where there is room"},
    [WORD_STREAMS] = {"streams", FORM_VALUE, MAX_STREAMS, {"auto"},
        "Load the endpoint multiplexer in case; or for tasks that read up to N streams"},
    [WORD_MPIRUN] = {NULL, FORM_BARE, 0, {"mpirun"},
        "Also bind the ranks that mpirun or mpiexec starts in this job"},
    [WORD_OMP] = {"omp", FORM_VALUE, 0, {"auto", "pin", "off"},
        "Set OMP_NUM_THREADS; also pin the threads; set nothing"},
    [WORD_AVOID] = {"avoid", FORM_VALUE, 0, {"xpmem", "ucx-osc"},
        "Steer Open MPI round a known crash; give the word twice for both"},
    [WORD_VERBOSE] = {NULL, FORM_BARE, 0, {"verbose"}, "Print the plan with its reasons"},
    [WORD_HELP] = {NULL, FORM_BARE, 0, {"help"}, "Print this table"},
};
/* clang-format on */

unsigned find_value(const struct word_row *row, const char *value)
{
    for (unsigned i = 0; row->values[i]; i++) {
        if (strcmp(row->values[i], value) == 0)
            return i;
    }
    return NONE;
}

enum word find_word(const char *name)
{
    for (enum word word = 0; word < WORD_COUNT; word++) {
        const struct word_row *row = &word_rows[word];
        if (row->name ? strcmp(row->name, name) == 0 : find_value(row, name) != NONE)
            return word;
    }
    return WORD_COUNT;
}

void text_add_usage(struct text *text, enum word word)
{
    const struct word_row *row = &word_rows[word];
    bool reserve = row->form == FORM_RESERVE;

    if (row->name)
        text_add(text, "%s=%s", row->name, reserve ? "N[:" : "");
    for (unsigned i = 0; row->values[i]; i++)
        text_add(text, "%s%s", i ? "|" : "", row->values[i]);
    if ((row->form == FORM_VALUE || row->form == FORM_TASKS) && row->most)
        text_add(text, "%sN", row->values[0] ? "|" : "");
    text_add(text, "%s", row->form == FORM_LIST ? "LIST" : reserve ? "]" : "");
}

const char *policy_value_name(enum word word, unsigned value)
{
    return word_rows[word].values[value];
}
