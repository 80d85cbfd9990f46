/*
 * The system calls that the benchmark times, made in the working directory.
 *
 *     workload saves|appends|latency COUNT
 *     workload reads|writes COUNT FILE
 *
 * `reads` prints a checksum, and `latency` the median, 99.9th percentile and worst save in seconds.
 */
#include "lib/base.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BLOCK = 4096,
    FILES = 1000,
    POOL = 1 << 20,
    LINE = 256,
};

static char pool[POOL + BLOCK];
static GRand *generator;

/* Text that compresses about as well as source code. */
static void fill_pool(void)
{
    for (size_t at = 0; at < POOL;) {
        int word = g_rand_int_range(generator, 1, 40) * g_rand_int_range(generator, 1, 40);
        at += (size_t)sprintf(pool + at, "name_%x%c", word * 2654435761U, word % 8 ? ' ' : '\n');
    }
}

/* A block that no other one repeats. */
static const char *next_block(long number)
{
    static char block[BLOCK];
    for (size_t at = 0; at < BLOCK; at += LINE)
        memcpy(block + at, pool + g_rand_int_range(generator, 0, POOL - LINE), LINE);
    memcpy(block, &number, sizeof number);
    return block;
}

static int open_or_die(const char *name, int flags)
{
    int file = open(name, flags | O_CLOEXEC, 0644);
    if (file < 0)
        err(1, "%s", name);
    return file;
}

static void require(bool done)
{
    if (!done)
        err(1, "workload");
}

static void save(long number)
{
    char name[32];
    snprintf(name, sizeof name, "file%ld.txt", number % FILES);
    int file = open_or_die(name, O_WRONLY | O_CREAT | O_TRUNC);
    require(write(file, next_block(number), BLOCK) == BLOCK && close(file) == 0);
}

static void append(long count)
{
    int file = open_or_die("log", O_WRONLY | O_CREAT | O_APPEND);
    for (long i = 0; i < count; i++)
        require(write(file, next_block(i), BLOCK) == BLOCK);
    require(close(file) == 0);
}

static void jump_about(long count, const char *name, bool writing)
{
    int file = open_or_die(name, writing ? O_WRONLY : O_RDONLY);
    int blocks = (int)(lseek(file, 0, SEEK_END) / BLOCK);
    uint64_t sum = 0;
    for (long i = 0; i < count; i++) {
        uint64_t words[BLOCK / sizeof(uint64_t)] = {0};
        off_t offset = (off_t)g_rand_int_range(generator, 0, blocks) * BLOCK;
        require((writing ? pwrite(file, next_block(i), BLOCK, offset)
                         : pread(file, words, BLOCK, offset)) == BLOCK);
        sum += words[0] ^ words[G_N_ELEMENTS(words) - 1];
    }
    require(close(file) == 0);
    printf("%" G_GUINT64_FORMAT "\n", sum);
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_each_save(long count)
{
    g_autofree double *times = g_new(double, count);
    for (long i = 0; i < count; i++) {
        int64_t start = clock_steady();
        save(i);
        times[i] = (double)(clock_steady() - start) / SECOND;
    }
    qsort(times, (size_t)count, sizeof *times, compare_times);
    printf("%.9f %.9f %.9f\n", times[count / 2], times[count * 999 / 1000], times[count - 1]);
}

int main(int argc, char **argv)
{
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (count <= 0)
        errx(2, "usage: workload WORK COUNT [FILE]");
    generator = g_rand_new_with_seed(1);
    fill_pool();

    if (argc > 3)
        jump_about(count, argv[3], strcmp(argv[1], "writes") == 0);
    else if (strcmp(argv[1], "appends") == 0)
        append(count);
    else if (strcmp(argv[1], "latency") == 0)
        time_each_save(count);
    else
        for (long i = 0; i < count; i++)
            save(i);
    return 0;
}
