/* Assertions for the C and C++ tests. */
#ifndef GRAFLOW_CHECK_H
#define GRAFLOW_CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graflow.h"

/* Every call in a test reports here. */
static graflow_error error;

#define CHECK(condition)                                                                   \
    do {                                                                                   \
        if (!(condition)) {                                                                \
            fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", __FILE__, __LINE__,     \
                    #condition, error.message);                                            \
            exit(1);                                                                       \
        }                                                                                  \
    } while (0)

#define OK(call) CHECK((call) == GRAFLOW_OK)

/* Compares an array with the values listed after their type. */
#define SAME(found, type, ...)                                \
    do {                                                      \
        const type expected[] = {__VA_ARGS__};                \
        CHECK(memcmp(found, expected, sizeof expected) == 0); \
    } while (0)

/* Reads a whole file. The caller frees it. */
static inline unsigned char *read_file(const char *path, size_t *bytes) {
    unsigned char *data;
    FILE *file = fopen(path, "rb");
    CHECK(file && fseek(file, 0, SEEK_END) == 0);
    *bytes = (size_t)ftell(file);
    rewind(file);
    data = (unsigned char *)malloc(*bytes + 1);
    CHECK(data && fread(data, 1, *bytes, file) == *bytes);
    fclose(file);
    return data;
}

#endif
