/* Uses graflow, and functions of the C library that Rust carries copies of. */
#include <math.h>
#include <string.h>

#include "graflow.h"

int main(int count, char **words) {
    char first;
    memcpy(&first, words[0], (size_t)count);
    return graflow_track_bytes(1, 1) == 0 || floorf(sqrtf((float)count)) != 1 || first != *words[0];
}
