/* What the wrappers from misuse.py call. A refused misuse is logged to file descriptor 3. */
#define _DEFAULT_SOURCE 1
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "graflow.h"

/* Any outcome will do, short of a crash or a hang. */
#define GRAFLOW_ERROR_ANY (-1)

static uint64_t misuse_zeros[1024];
static int misuse_in_child;
static graflow_status misuse_expected = GRAFLOW_OK;
/* Shared with the child, so that it outlives a crash. */
static char *misuse_name;

static void misuse_serially(void *context, graflow_task task, void *job, size_t count) {
    (void)context;
    while (count-- > 0) task(job, count);
}

/* Takes the place of the test's own pool, which is usually NULL. */
static graflow_pool misuse_pool = {2, misuse_serially, NULL, GRAFLOW_SIMD_WIDEST};

/* Returns true in a child for each misuse from `*at` on that has not been refused yet, and false in
 * the parent after the last. Number 0 is the call as it is, and if that fails there are no others.
 * A call is tried on its first 20 occasions. */
static inline int misuse_next(char *refused, int last, int *at) {
    if (misuse_in_child || !memchr(refused + 1, 0, (size_t)last) || refused[0] >= 20) return 0;
    if (!misuse_name) misuse_name = (char *)mmap(0, 256, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (; *at <= last; ++*at) {
        int status;
        if (*at > 0 && refused[*at]) continue;
        if (fork() == 0) return alarm(20), misuse_in_child = 1;
        if (wait(&status) < 0 || !WIFEXITED(status)) {
            fprintf(stderr, "crashed or hung: %s\n", misuse_name);
            exit(1);
        }
        if (WEXITSTATUS(status) == 0) refused[*at]++;
        else if (*at == 0) break;
    }
    return 0;
}

static inline void misuse_unlock(const void *at, size_t bytes) {
    const uintptr_t page = (uintptr_t)at / (uintptr_t)getpagesize() * (uintptr_t)getpagesize();
    if (!at) _exit(1);
    mprotect((void *)page, (uintptr_t)at + bytes - page, PROT_READ | PROT_WRITE);
}

static inline void misuse_begin(const char *name, graflow_status expected) {
    strcpy(misuse_name, name);
    misuse_expected = expected;
}

static inline void misuse_end(graflow_status status, const graflow_error *report) {
    const graflow_status expected = misuse_expected;
    if (status == GRAFLOW_ERROR_INTERNAL || (status != GRAFLOW_OK && !report->message[0])) abort();
    if (status != expected && expected != GRAFLOW_ERROR_ANY) _exit(1);
    _exit(expected != GRAFLOW_OK && dprintf(3, "%s\n", misuse_name) < 0);
}
