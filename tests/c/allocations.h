/* Counts every allocation in a C++ test. `new` and the library both come through here. */
#ifndef GRAFLOW_ALLOCATIONS_H
#define GRAFLOW_ALLOCATIONS_H

#include <cerrno>
#include <cstdlib>

static size_t allocations;
extern "C" {
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

void *malloc(size_t bytes) noexcept { return ++allocations, __libc_malloc(bytes); }
void *calloc(size_t n, size_t size) noexcept { return ++allocations, __libc_calloc(n, size); }
void *realloc(void *old, size_t bytes) noexcept { return ++allocations, __libc_realloc(old, bytes); }
void *aligned_alloc(size_t to, size_t bytes) noexcept { return ++allocations, __libc_memalign(to, bytes); }
int posix_memalign(void **out, size_t to, size_t bytes) noexcept {
    return (*out = aligned_alloc(to, bytes)) ? 0 : ENOMEM;
}
}

#endif
