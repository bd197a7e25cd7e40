// Usage: runner [RESULTS]. Runs those cases of cases.tsv that are for the first GPU and its driver, each in a process
// of its own. Prints a table, and writes the same to RESULTS. The status is 0 if all pass, 1 if not, and 2 if none can run.

#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "launch.h"

// In seconds. The tests set lower ones.
#ifndef CASE_LIMIT
#define CASE_LIMIT 20
#endif
#ifndef RUN_LIMIT
#define RUN_LIMIT 450
#endif

// A line of cases.tsv. The subject is held against the baseline, unless that is "-".
struct test {
    int sm, first_driver, last_driver;
    char processor[32], group[64], name[128], expectation[32];
    char subject[128], kernel[64], baseline[128], baseline_kernel[64];
};

struct shared {
    struct machine machine;
    struct launch baseline, subject;
};

enum result { PASSED, NOTED, FAILED, NO_BASELINE, NOT_RUN, RESULT_COUNT };
static const char *const RESULTS[] = {"passed", "noted", "FAILED", "NO BASELINE", "NOT RUN"};
static const char *const STAGES[] = {"starting", "loading", "running", "ending"};

static struct shared *shared;
static double deadline;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static pid_t start_child(void) {
    fflush(NULL);
    pid_t child = fork();
    if (child < 0) perror("fork"), exit(2);
    return child;
}

// Returns what went wrong, or NULL. A child that is stuck in the driver may outlive its kill, so it is not awaited.
static const char *await(pid_t child, int options) {
    int status;
    for (double end = now() + CASE_LIMIT; waitpid(child, &status, WNOHANG | options) != child; usleep(2000)) {
        if (now() > end || now() > deadline) return kill(child, SIGKILL), "timed out";
    }
    return WIFSIGNALED(status) || (WIFEXITED(status) && WEXITSTATUS(status)) ? "crashed" : NULL;
}

static int expects(const struct test *test, const char *expectation) { return !strcmp(test->expectation, expectation); }

static int has_baseline(const struct test *test) { return strcmp(test->baseline, "-"); }

static int words_written(const struct launch *launch) {
    int count = 0;
    for (int index = 0; index < WORDS; index++) count += launch->out[index] != unwritten(index);
    return count;
}

// Says what became of a launch that has not written all its output, and otherwise returns 0.
static int describe_trouble(const struct launch *launch, const char *accident, char *detail, size_t size) {
    if (launch->call[0]) return snprintf(detail, size, "%s: error %d", launch->call, launch->status);
    if (launch->stage != FINISHED) return snprintf(detail, size, "%s while %s", accident ? accident : "ended", STAGES[launch->stage]);
    return words_written(launch) == WORDS ? 0 : snprintf(detail, size, "wrote %d of %d words", words_written(launch), WORDS);
}

static enum result run_test(const struct test *test, char *detail, size_t size) {
    struct launch *baseline = &shared->baseline, *subject = &shared->subject;
    memset(shared, 0, sizeof *shared);
    pid_t child = start_child();
    if (!child) {
        setenv("CUDA_CACHE_DISABLE", "1", 1);
        unsetenv("CUDA_FORCE_PTX_JIT");
        setenv("CUDA_DISABLE_PTX_JIT", strstr(test->expectation, "without-jit") ? "1" : "0", 1);
        if (has_baseline(test)) run_kernel(test->baseline, test->baseline_kernel, baseline);
        if (!has_baseline(test) || baseline->stage == FINISHED) run_kernel(test->subject, test->kernel, subject);
        _exit(0);
    }
    const char *accident = await(child, 0);
    if (has_baseline(test) && describe_trouble(baseline, accident, detail, size)) return NO_BASELINE;

    int has_trouble = describe_trouble(subject, accident, detail, size), different = 0;
    for (int index = 0; index < WORDS; index++) different += subject->out[index] != baseline->out[index];
    if (!has_trouble && !has_baseline(test)) snprintf(detail, size, "runs");
    if (!has_trouble && has_baseline(test)) snprintf(detail, size, "%d of %d words differ", different, WORDS);

    if (expects(test, "anything")) return NOTED;
    int passes = 0;
    if (expects(test, "same")) passes = !has_trouble && !different;
    if (expects(test, "different")) passes = !has_trouble && different;
    if (expects(test, "harm")) passes = subject->stage >= RUNNING && (has_trouble || different);
    if (expects(test, "runs") || expects(test, "runs-without-jit")) passes = !has_trouble;
    if (expects(test, "refused") || expects(test, "refused-without-jit")) passes = subject->stage == LOADING && subject->status > 0;
    return passes ? PASSED : FAILED;
}

// The child stays, stopped, so that a GPU without persistence mode is not set up anew for each case.
static pid_t meet_gpu(struct machine *machine) {
    pid_t child = start_child();
    if (!child) {
        if (!ask_driver(&shared->machine, &shared->subject)) shared->subject.stage = FINISHED, raise(SIGSTOP);
        _exit(0);
    }
    const char *accident = await(child, WUNTRACED);
    char detail[200];
    if (shared->subject.stage != FINISHED && describe_trouble(&shared->subject, accident, detail, sizeof detail)) {
        fprintf(stderr, "found no GPU to run on: %s\n", detail);
        exit(2);
    }
    *machine = shared->machine;
    return child;
}

static int read_test(FILE *cases, struct test *test) {
    int count = fscanf(cases, "%d %d %d %31s %63[^\t] %127[^\t] %31s %127s %63s %127s %63s", &test->sm,
                       &test->first_driver, &test->last_driver, test->processor, test->group, test->name,
                       test->expectation, test->subject, test->kernel, test->baseline, test->baseline_kernel);
    return count == 11 ? 1 : count == EOF ? 0 : -1;
}

int main(int count, char **arguments) {
    const char *results_path = count > 1 ? arguments[1] : "results.tsv";
    FILE *cases = fopen("cases.tsv", "r"), *results = cases ? fopen(results_path, "w") : NULL;
    if (!results) return perror(cases ? results_path : "cases.tsv"), 2;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) return perror("mmap"), 2;
    double start = now();
    deadline = start + RUN_LIMIT;

    // All are read first, because a child shares the position in the file.
    struct test *tests = NULL, test;
    int total = 0, state, tally[RESULT_COUNT] = {0}, chosen = 0;
    while ((state = read_test(cases, &test)) > 0 && (tests = realloc(tests, ++total * sizeof test))) tests[total - 1] = test;
    if (state) return fprintf(stderr, "cases.tsv is damaged after %d lines\n", total), 2;

    struct machine machine;
    struct utsname system;
    uname(&system);
    pid_t keeper = meet_gpu(&machine);
    char title[400];
    snprintf(title, sizeof title, "%s, sm_%d, driver of CUDA %d.%d, %s", machine.gpu_name, machine.sm,
             machine.driver / 1000, machine.driver % 1000 / 10, system.machine);
    printf("%s\n\n%-14s %-52s %-20s %-12s %s\n", title, "group", "case", "expected", "result", "seen");
    fprintf(results, "# %s\ngroup\tcase\texpected\tresult\tseen\n", title);

    for (struct test *test = tests; test < tests + total; test++) {
        int is_for_driver = test->first_driver <= machine.driver && machine.driver <= test->last_driver;
        int is_for_processor = !strcmp(test->processor, "-") || !strcmp(test->processor, system.machine);
        if (test->sm != machine.sm || !is_for_driver || !is_for_processor) continue;
        char detail[200] = "there was no time left";
        // A case that the deadline cuts short would pass for one that hangs.
        enum result result = now() + CASE_LIMIT <= deadline ? run_test(test, detail, sizeof detail) : NOT_RUN;
        tally[result]++, chosen++;
        printf("%-14s %-52s %-20s %-12s %s\n", test->group, test->name, test->expectation, RESULTS[result], detail);
        fprintf(results, "%s\t%s\t%s\t%s\t%s\n", test->group, test->name, test->expectation, RESULTS[result], detail);
    }
    kill(keeper, SIGKILL);
    printf("\n%d cases in %.0f s:", chosen, now() - start);
    for (int result = 0; result < RESULT_COUNT; result++) printf(" %d %s%c", tally[result], RESULTS[result], result < NOT_RUN ? ',' : '\n');
    if (fclose(results)) return perror(results_path), 2;
    if (!chosen) return fprintf(stderr, "there is no case for this GPU and driver\n"), 2;
    return tally[PASSED] + tally[NOTED] < chosen;
}
