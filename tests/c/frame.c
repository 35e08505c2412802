/* Frames from files, from memory and through callbacks, and the operations on flow. */
#include <math.h>
#include <string.h>

#include "check.h"

#define FRAME "tests/data/flow/frames/np1_p4/"
#define PIXELS (16 * 22)

typedef struct {
    unsigned char data[16384];
    size_t bytes;
} memory_file;

static graflow_status append(void *context, const void *data, size_t bytes) {
    memory_file *file = (memory_file *)context;
    if (bytes > sizeof file->data - file->bytes) return GRAFLOW_ERROR_IO;
    memcpy(file->data + file->bytes, data, bytes);
    file->bytes += bytes;
    return GRAFLOW_OK;
}

static graflow_status read_at(void *context, uint64_t offset, void *out, size_t bytes) {
    memcpy(out, (const unsigned char *)context + offset, bytes);
    return GRAFLOW_OK;
}

static graflow_reader reader(const void *data, size_t bytes) {
    graflow_reader result = {read_at, (void *)data, bytes};
    return result;
}

static void check_frame(const graflow_frame *frame) {
    const void *found[] = {frame->flow.data,  frame->edges,       frame->edges_mask, frame->nodes,
                           frame->nodes_mask, &frame->intrinsics, frame->anchors,    frame->neighbours};
    graflow_loaded *expected;
    size_t count, i, axis;
    OK(graflow_arrays_read_file(FRAME "expected.npz", GRAFLOW_READ_ARRAYS, &expected, &count, &error));
    CHECK(count == 8);
    for (i = 0; i < count; i++) {
        graflow_tensor array;
        size_t bytes;
        OK(graflow_arrays_get(expected, i, NULL, &array, &error));
        bytes = array.dtype == GRAFLOW_DTYPE_BOOL ? 1 : array.dtype == GRAFLOW_DTYPE_I16 ? 2 : 4;
        for (axis = 0; axis < array.rank; axis++) bytes *= array.shape[axis];
        CHECK(memcmp(found[i], array.data, bytes) == 0);
    }
    graflow_loaded_free(expected);
}

static void check_streams(const graflow_frame_options *options, const graflow_frame_files *files,
                          const graflow_frame *frame) {
    static unsigned char memory[8192];
    graflow_reader flow = reader(files->flow, files->flow_bytes);
    graflow_reader graph = reader(files->graph, files->graph_bytes);
    graflow_reader mask = reader(files->mask, files->mask_bytes);
    graflow_reader adjacency = reader(files->adjacency, files->adjacency_bytes);
    graflow_adjacency_rows *rows;
    graflow_frame alone;
    graflow_image band;
    size_t width, height, y;
    uint8_t flags[22];
    int16_t anchors[8][22];
    int32_t neighbours[8][22];
    float values[2 * 22];

    OK(graflow_frame_read_graph(options, &graph, memory, sizeof memory, &alone, &error));
    CHECK(memcmp(alone.edges, frame->edges, 4 * options->max_edges) == 0);
    OK(graflow_adjacency_rows_open(memory, GRAFLOW_ADJACENCY_ROWS_BYTES, options, &mask, &adjacency,
                                   &rows, &width, &height, &error));
    CHECK(width == 22 && height == 16);
    for (y = 0; y < height; y++) {
        OK(graflow_adjacency_rows_next(rows, flags, anchors, neighbours[0], &error));
        CHECK(memcmp(anchors[1], frame->anchors + PIXELS + 22 * y, sizeof anchors[1]) == 0);
        CHECK(memcmp(neighbours[0], frame->neighbours + 22 * y, sizeof neighbours[0]) == 0);
        OK(graflow_flow_read_rows(&flow, y, 1, values, 2 * 22, &band, y ? NULL : &height, &error));
        CHECK(memcmp(values + 22, (const float *)frame->flow.data + PIXELS + 22 * y, 4 * 22) == 0);
    }
}

static void check_operations(void) {
    const float right[] = {1, 0, 1, 0, 1, 0};
    const uint8_t grey[] = {10, 20, 30};
    static memory_file file;
    graflow_writer writer = {append, &file};
    graflow_image flow, image, copy;
    graflow_flow_score score;
    float out[12];
    uint8_t bytes[9];
    bool valid;

    OK(graflow_image_view(right, GRAFLOW_DTYPE_F32, 3, 1, 2, GRAFLOW_LAYOUT_INTERLEAVED, &flow, &error));
    OK(graflow_image_view(grey, GRAFLOW_DTYPE_U8, 3, 1, 1, GRAFLOW_LAYOUT_PLANAR, &image, &error));
    OK(graflow_flow_warp(&flow, &image, GRAFLOW_BORDER_ZEROS, NULL, bytes, 3, &error));
    CHECK(bytes[0] == 20 && bytes[1] == 30 && bytes[2] == 0);
    OK(graflow_flow_compose(&flow, &flow, NULL, out, 6, &error));
    CHECK(out[0] == 2 && isinf(out[2]));
    OK(graflow_flow_resize(&flow, 6, 1, NULL, out, 12, &error));
    CHECK(out[5] == 2 && out[6] == 0);
    OK(graflow_flow_consistency(&flow, &flow, 0, 4, NULL, bytes, 3, &error));
    CHECK(bytes[0] == 1 && bytes[2] == 0);
    OK(graflow_flow_color(&flow, 0, NULL, bytes, 9, &error));
    CHECK(bytes[0] == 255 && bytes[1] == 0);
    CHECK(graflow_flow_color(&flow, 0, NULL, bytes, 8, &error) == GRAFLOW_ERROR_MISMATCH);

    OK(graflow_flow_write(&flow, GRAFLOW_FLOW_OFLOW, &writer, &error));
    OK(graflow_flow_view(file.data, file.bytes, &copy, &error));
    OK(graflow_flow_compare(&copy, &flow, 3, NULL, &score, &error));
    CHECK(score.pixels == 3 && score.sum == 0);
    OK(graflow_flow_to_planar(&flow, out, 6, &error));
    SAME(out, float, 1, 1, 1, 0, 0, 0);
    OK(graflow_image_crop(&copy, 2, 0, 1, 1, &error));
    OK(graflow_flow_pixel(&copy, 0, 0, out, &valid, &error));
    CHECK(valid && out[0] == 1 && out[1] == 0);
    CHECK(graflow_flow_pixel(&copy, 1, 0, out, &valid, &error) == GRAFLOW_ERROR_INVALID);
}

/* What is written reads back the same. */
static void check_files(const graflow_frame *frame) {
    const uint32_t edges[] = {0, 1}, nodes[] = {3, 7};
    const graflow_frame_options options = {0, 1, 2, 0, 0, 0};
    const graflow_array arrays[] = {{"mask", {frame->mask, GRAFLOW_DTYPE_BOOL, 2, {16, 22}}},
                                    {"nodes", {nodes, GRAFLOW_DTYPE_U32, 1, {2}}}};
    static unsigned char memory[1024];
    static memory_file file;
    graflow_writer writer = {append, &file};
    graflow_reader graph;
    graflow_intrinsics camera;
    graflow_loaded *loaded;
    graflow_tensor tensor;
    graflow_frame copy;
    size_t count;

    OK(graflow_frame_write_graph(edges, 1, nodes, 2, &frame->intrinsics, &writer, &error));
    graph = reader(file.data, file.bytes);
    OK(graflow_frame_read_graph(&options, &graph, memory, sizeof memory, &copy, &error));
    SAME(copy.nodes, int32_t, 3, 7);
    OK(graflow_intrinsics_write_file(&frame->intrinsics, "target/c/camera.txt", &error));
    OK(graflow_intrinsics_read_file("target/c/camera.txt", &camera, &error));
    CHECK(!memcmp(&camera, &frame->intrinsics, sizeof camera));
    OK(graflow_flow_write_file(&frame->flow, "target/c/flow.oflow", &error));
    OK(graflow_flow_read_file("target/c/flow.oflow", &loaded, &copy.flow, &error));
    CHECK(!memcmp(copy.flow.data, frame->flow.data, 8 * PIXELS));
    graflow_loaded_free(loaded);

    OK(graflow_tensor_write_file(&arrays[0].tensor, "target/c/mask.png", &error));
    OK(graflow_arrays_read_file("target/c/mask.png", GRAFLOW_READ_MASK, &loaded, &count, &error));
    OK(graflow_arrays_get(loaded, 0, NULL, &tensor, &error));
    CHECK(!memcmp(tensor.data, frame->mask, PIXELS));
    graflow_loaded_free(loaded);
    OK(graflow_arrays_write_file(arrays, 2, "target/c/arrays.npz", &error));
    OK(graflow_arrays_read_file("target/c/arrays.npz", GRAFLOW_READ_ARRAYS, &loaded, &count, &error));
    OK(graflow_arrays_get(loaded, 1, NULL, &tensor, &error));
    SAME(tensor.data, uint32_t, 3, 7);
    graflow_loaded_free(loaded);
}

int main(void) {
    static unsigned char memory[32768];
    static memory_file adjacency;
    
    graflow_frame_options options = {PIXELS, 246, 34, 6, 8, GRAFLOW_FRAME_CHECK_IDS};
    graflow_tensor stacked, table;
    const char *name;
    graflow_writer writer = {append, &adjacency};
    graflow_loaded *loaded;
    graflow_frame_files files;
    graflow_frame frame;
    size_t count, bytes = graflow_frame_bytes(&options);

    OK(graflow_frame_read_files(&options, FRAME "flow.oflow", FRAME "graph.bin", FRAME "adjacency.pkl",
                          FRAME "mask.npy", &loaded, &frame, &error));
    check_frame(&frame);
    graflow_loaded_free(loaded);
    CHECK(graflow_frame_read_files(&options, FRAME "flow.oflow", FRAME "graph.bin",
                             "tests/data/flow/bad/adj_value_40000.pkl", FRAME "mask.npy", &loaded,
                             &frame, &error) == GRAFLOW_ERROR_DOES_NOT_FIT);
    CHECK(!loaded && error.needed == 40000 && strstr(error.message, "adj_value_40000.pkl"));

    OK(graflow_arrays_read_file(FRAME "adjacency.pkl", GRAFLOW_READ_ADJACENCY, &loaded, &count, &error));
    OK(graflow_arrays_get(loaded, 0, &name, &stacked, &error));
    CHECK(count == 1 && !strcmp(name, "adjacency"));
    OK(graflow_npy_write(&stacked, &writer, &error));
    OK(graflow_npy_view(adjacency.data, adjacency.bytes, &table, &error));
    CHECK(table.shape[1] == 191 && !memcmp(table.data, stacked.data, 2 * 191 * 8 * 4));
    graflow_loaded_free(loaded);
    files.flow = read_file(FRAME "flow.oflow", &files.flow_bytes);
    files.graph = read_file(FRAME "graph.bin", &files.graph_bytes);
    files.mask = read_file(FRAME "mask.npy", &files.mask_bytes);
    files.adjacency = adjacency.data;
    files.adjacency_bytes = adjacency.bytes;

    memset(memory, 0xFF, sizeof memory);
    CHECK(graflow_frame_load(&options, &files, memory, bytes - 1, &frame, &error) == GRAFLOW_ERROR_MEMORY);
    OK(graflow_frame_load(&options, &files, memory + 1, bytes, &frame, &error));
    check_frame(&frame);
    check_streams(&options, &files, &frame);
    check_operations();
    check_files(&frame);
    free((void *)files.flow);
    free((void *)files.graph);
    free((void *)files.mask);
    return 0;
}
