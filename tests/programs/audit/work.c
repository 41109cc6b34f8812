/* An OpenMP program, with MPI if built so, that works until it is killed.
 *
 *   work [-h HELPERS] [-m MIB] [-o FILE]... READY
 *
 * HELPERS are threads that mostly sleep, as those of MPI and GPU runtimes do. It touches MIB of
 * memory and holds each FILE open. Once all its threads run, it adds its PID to the file READY. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

enum {
    LOWEST_PRIORITY = 19,
    HELPER_MICROSECONDS = 200000,
    SECONDS_TO_LIVE = 600, /* should a test fail to end it */
};

static void *help(void *unused)
{
    for (;;)
        usleep(HELPER_MICROSECONDS);
    return unused;
}

static void prepare(int option, const char *value)
{
    size_t number = value ? strtoul(value, NULL, 10) : 0;
    pthread_t helper;
    if (option == '?')
        exit(EXIT_FAILURE);
    while (option == 'h' && number-- > 0)
        if (pthread_create(&helper, NULL, help, NULL) != 0)
            errx(EXIT_FAILURE, "cannot start a helper");
    if (option == 'm' && mmap(NULL, number << 20, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    if (option == 'o' && (!value || open(value, O_RDONLY) < 0))
        err(EXIT_FAILURE, "%s", value);
}

static void announce(const char *path)
{
    FILE *ready = fopen(path, "a");
    if (!ready || fprintf(ready, "%d\n", getpid()) < 0 || fclose(ready) != 0)
        err(EXIT_FAILURE, "%s", path);
}

int main(int argc, char **argv)
{
    alarm(SECONDS_TO_LIVE);
#ifdef WITH_MPI
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    for (int option; (option = getopt(argc, argv, "h:m:o:")) != -1;)
        prepare(option, optarg);
    if (optind + 1 != argc)
        errx(EXIT_FAILURE, "usage: work [-h HELPERS] [-m MIB] [-o FILE]... READY");

#pragma omp parallel
    {
#pragma omp barrier
#pragma omp single nowait
        announce(argv[optind]);
        /* The priority leaves the machine to other tests. A pause lets an emulator switch CPUs. */
        setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
        for (;;) {
#ifdef __x86_64__
            __builtin_ia32_pause();
#endif
        }
    }
}
