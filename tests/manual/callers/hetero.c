#include "check.h"
#include "snippet"

int main(void) {
    const uint32_t starts[] = {0, 0, 0, 1}, user = 3;
    const graflow_hetero_lists seeds = {3, starts, &user};
    graflow_hetero_columns columns;
    graflow_hetero *part;
    size_t bytes;
    const void *file = read_file("users.bin", &bytes);
    OK(sample(file, bytes, &seeds, &part, &error));
    OK(graflow_hetero_view(part, &columns, &error));
    CHECK(columns.size.edges > 0 && columns.dst[0] == user);
}
