/* sst writer [FIRST] | sst reader N
 *
 * ADIOS2 SST writers, one stream each and numbered by SLURM_PROCID from FIRST, and a reader that
 * holds all N streams open at once and checks every value. Streams meet in the current directory.
 * Selections are locked, which starts push mode where SST_DP_PRELOAD allows it.
 *
 * With ROUNDS=N in the environment, all streams are closed and opened afresh until N have run.
 *
 * Built WITH_MPI, each also exchanges long messages round its step's ranks between SST's steps. */
#include <adios2_c.h>
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

/* A writer that ran ahead would send every step before it heard that selections are locked. */
#define PARAMETERS "OpenTimeoutSecs=300,SpeculativePreloadMode=OFF,QueueLimit=1"

enum {
    LONGEST = 40000,
    STEPS = 4
};

struct stream {
    adios2_io *io;
    adios2_engine *engine;
};

static double values[LONGEST];
static int round_number;

/* One packet, several, or a rendezvous. */
static size_t length_of(int writer)
{
    static const size_t lengths[] = {100, 1500, LONGEST};

    return lengths[writer % 3];
}

static double value_of(int writer, int step, size_t index)
{
    return writer * 1e6 + step * 1e5 + (double)index;
}

static void check(adios2_error error, const char *call, int writer)
{
    if (error != adios2_error_none)
        errx(EXIT_FAILURE, "FAIL stream %d: %s", writer, call);
}

static void use_mpi(int step)
{
#ifdef WITH_MPI
    static int ring[LONGEST];
    int rank;
    int size;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int left = (rank + size - 1) % size;
    ring[LONGEST - 1] = rank * STEPS + step;
    MPI_Sendrecv_replace(ring, LONGEST, MPI_INT, (rank + 1) % size, 0, left, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    if (ring[LONGEST - 1] != left * STEPS + step)
        errx(EXIT_FAILURE, "FAIL rank %d: a wrong MPI message", rank);
#else
    (void)step;
#endif
}

static struct stream open_stream(adios2_adios *adios, int writer, adios2_mode mode)
{
    char name[sizeof("stream-2147483648.-2147483648")];
    struct stream stream;

    snprintf(name, sizeof(name), "stream%d.%d", writer, round_number);
    stream.io = adios2_declare_io(adios, name);
    check(adios2_set_engine(stream.io, "SST"), "set_engine", writer);
    check(adios2_set_parameters(stream.io, PARAMETERS), "set_parameters", writer);
    stream.engine = adios2_open(stream.io, name, mode);
    if (!stream.engine)
        errx(EXIT_FAILURE, "FAIL stream %d: open", writer);
    return stream;
}

static void begin_step(const struct stream *stream, adios2_step_mode mode, int writer)
{
    adios2_step_status status;

    check(adios2_begin_step(stream->engine, mode, -1, &status), "begin_step", writer);
    if (status != adios2_step_status_ok)
        errx(EXIT_FAILURE, "FAIL stream %d: it ended early", writer);
}

static void write_stream(adios2_adios *adios, int writer)
{
    struct stream stream = open_stream(adios, writer, adios2_mode_write);
    size_t length = length_of(writer);
    size_t start = 0;
    adios2_variable *x = adios2_define_variable(stream.io, "x", adios2_type_double, 1, &length,
                                                &start, &length, adios2_constant_dims_true);

    check(adios2_lock_writer_definitions(stream.engine), "lock_writer_definitions", writer);
    for (int step = 0; step < STEPS; step++) {
        for (size_t i = 0; i < length; i++)
            values[i] = value_of(writer, step, i);
        begin_step(&stream, adios2_step_mode_append, writer);
        check(adios2_put(stream.engine, x, values, adios2_mode_sync), "put", writer);
        check(adios2_end_step(stream.engine), "end_step", writer);
        use_mpi(step);
    }
    check(adios2_close(stream.engine), "close", writer);
}

static long count_wrong_values(const struct stream *stream, int writer, int step)
{
    long wrong = 0;

    begin_step(stream, adios2_step_mode_read, writer);
    if (step == 0)
        check(adios2_lock_reader_selections(stream->engine), "lock_reader_selections", writer);
    adios2_variable *x = adios2_inquire_variable(stream->io, "x");
    check(adios2_get(stream->engine, x, values, adios2_mode_sync), "get", writer);
    check(adios2_end_step(stream->engine), "end_step", writer);
    for (size_t i = 0; i < length_of(writer); i++)
        wrong += values[i] != value_of(writer, step, i);
    return wrong;
}

/* Reader task r takes writers r * count onwards. */
static bool read_streams(adios2_adios *adios, int first, int count)
{
    struct stream *streams = calloc(count, sizeof(*streams));
    long wrong = 0;

    if (!streams)
        errx(EXIT_FAILURE, "out of memory");
    for (int i = 0; i < count; i++)
        streams[i] = open_stream(adios, first + i, adios2_mode_read);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < count; i++)
            wrong += count_wrong_values(&streams[i], first + i, step);
        use_mpi(step);
    }
    for (int i = 0; i < count; i++)
        check(adios2_close(streams[i].engine), "close", first + i);
    free(streams);
    printf("%s %d streams x %d steps, %ld wrong values\n", wrong ? "FAIL" : "OK", count, STEPS,
           wrong);
    fflush(stdout);
    return wrong == 0;
}

static int number_in(const char *variable, int otherwise)
{
    const char *text = getenv(variable);

    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

int main(int argc, char **argv)
{
    int task = number_in("SLURM_PROCID", 0);
    int number = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    int count = argc == 3 && strcmp(argv[1], "reader") == 0 ? number : 0;
    bool right = true;

    if (count < 1 && (argc < 2 || argc > 3 || strcmp(argv[1], "writer") != 0))
        errx(2, "usage: sst writer [FIRST] | sst reader N");
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
#endif
    adios2_adios *adios = adios2_init_serial();
    for (; round_number < number_in("ROUNDS", 1); round_number++) {
        if (count > 0)
            right &= read_streams(adios, task * count, count);
        else
            write_stream(adios, number + task);
    }
    adios2_finalize(adios);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
