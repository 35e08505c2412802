/* The C side of interfaces.py: interfaces JOB, in the inputs' folder. It prints the seconds, and the
 * result's bytes go to c.out. What it allocates lasts until it ends. */
#define _POSIX_C_SOURCE 199309L
#include <time.h>

#include "../tests/c/check.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* By the rule of harness.fastest. */
#define TIME(call)                                                        \
    do {                                                                  \
        double end = now() + 0.5, fastest = 1e9;                          \
        for (int runs = 0; runs < 3 || (now() < end && runs < 2000); runs++) { \
            double start = now();                                         \
            OK(call);                                                     \
            if ((start = now() - start) < fastest) fastest = start;       \
        }                                                                 \
        printf("%g\n", fastest);                                          \
    } while (0)

static graflow_loaded *loaded;
static FILE *out;

static graflow_tensor array(const char *path) {
    graflow_tensor tensor;
    size_t count;
    OK(graflow_arrays_read_file(path, GRAFLOW_READ_ARRAYS, &loaded, &count, &error));
    OK(graflow_arrays_get(loaded, 0, NULL, &tensor, &error));
    return tensor;
}

static graflow_image flow(void) {
    graflow_image flow;
    OK(graflow_flow_read_file("flow.oflow", &loaded, &flow, &error));
    return flow;
}

static void frame(void) {
    const graflow_frame_options options = {flow().width * flow().height, 30000, 1500, 6, 8, 0};
    const size_t bytes = graflow_frame_bytes(&options);
    void *memory = malloc(bytes);
    graflow_frame_files files;
    graflow_frame frame;
    files.flow = read_file("flow.oflow", &files.flow_bytes);
    files.graph = read_file("graph.bin", &files.graph_bytes);
    files.adjacency = read_file("adjacency.npy", &files.adjacency_bytes);
    files.mask = read_file("mask.npy", &files.mask_bytes);
    TIME(graflow_frame_load(&options, &files, memory, bytes, &frame, &error));
    fwrite(frame.neighbours, 4 * 8, options.max_pixels, out);
}

static void warp(void) {
    graflow_image field = flow(), image;
    const size_t count = 3 * field.width * field.height;
    void *warped = malloc(count);
    OK(graflow_image_view(array("image.npy").data, GRAFLOW_DTYPE_U8, field.width, field.height, 3,
                          GRAFLOW_LAYOUT_INTERLEAVED, &image, &error));
    TIME(graflow_flow_warp(&field, &image, GRAFLOW_BORDER_ZEROS, NULL, warped, count, &error));
    fwrite(warped, 1, count, out);
}

static void track(void) {
    const graflow_tensor depth = array("depth.npy");
    const graflow_track_options options = graflow_track_options_default();
    const size_t pixels = depth.shape[0] * depth.shape[1], bytes = graflow_track_bytes(pixels, 1500);
    graflow_frame_pair pair = {{depth.data, NULL, depth.shape[1], depth.shape[0], 1000, {0}}, depth.data, flow()};
    void *memory = malloc(bytes);
    graflow_tracking tracking;
    OK(graflow_intrinsics_read_file("camera.txt", &pair.source.intrinsics, &error));
    TIME(graflow_track(&pair, &options, pixels, 1500, NULL, memory, bytes, &tracking, &error));
    fwrite(tracking.scene_flow, 12, pixels, out);
}

static void khop(void) {
    const uint32_t starts[] = {0, 3}, ids[] = {0, 1, 2};
    const graflow_hetero_lists seeds = {1, starts, ids};
    graflow_hetero *graph, *part;
    graflow_hetero_columns columns;
    OK(graflow_hetero_read_file("edges.bin", 0, &graph, &error));
    OK(graflow_hetero_view(graph, &columns, &error));
    const size_t bytes = graflow_hetero_output_bytes(columns.size);
    const graflow_hetero_output output = {columns.size, malloc(bytes), bytes};
    TIME(graflow_hetero_khop_subgraph(graph, &seeds, 3, NULL, &output, &part, &error));
    OK(graflow_hetero_view(part, &columns, &error));
    fwrite(columns.node_ids, 4, columns.size.nodes, out);
}

static void voxelize(void) {
    const graflow_sparse_grid grid = {.axes = 3, .size = {0.1, 0.1, 0.1}};
    const graflow_tensor points = array("points.npy");
    size_t count = points.shape[0], bytes = graflow_sparse_voxelize_bytes(count), voxels;
    void *scratch = malloc(bytes), *coords = malloc(16 * count), *first = malloc(4 * count), *inverse = malloc(4 * count);
    TIME(graflow_sparse_voxelize(&grid, &points, NULL, NULL, scratch, bytes, coords, count, first, inverse, &voxels, &error));
    fwrite(inverse, 4, count, out);
}

static void search(void) {
    const uint32_t width = 200;
    const graflow_tree_beam beam = {&width, 1, 10, NULL, NULL};
    const graflow_tensor queries = array("queries.npy");
    const size_t count = queries.shape[0], bytes = graflow_tree_search_bytes(2 * width, 10);
    graflow_tree_hit *hits = malloc(10 * count * sizeof *hits);
    void *scratch = malloc(bytes);
    graflow_tree *tree;
    OK(graflow_tree_read_file("tree.gft", &tree, &error));
    TIME(graflow_tree_search_dot(tree, &beam, queries.data, count, queries.shape[1], NULL, scratch, bytes, hits, &error));
    for (size_t at = 0; at < 10 * count; at++) fwrite(&hits[at].id, 8, 1, out);
}

static void model(void) {
    static unsigned char handle[GRAFLOW_SESSION_BYTES];
    graflow_tensor inputs[4], output;
    graflow_model *model;
    graflow_session *session;
    size_t count, kernel_count;
    const graflow_kernel *const *kernels = graflow_builtin_kernels(&kernel_count);
    OK(graflow_model_read_file("model.gfm", NULL, 0, NULL, 0, &model, &error));
    OK(graflow_arrays_read_file("inputs.npz", GRAFLOW_READ_ARRAYS, &loaded, &count, &error));
    for (size_t at = 0; at < count; at++) OK(graflow_arrays_get(loaded, at, NULL, &inputs[at], &error));
    const size_t bytes = graflow_model_arena_bytes(model, 1);
    OK(graflow_session_start(handle, sizeof handle, model, kernels, kernel_count, malloc(bytes), bytes, &session, &error));
    TIME(graflow_session_run(session, NULL, inputs, count, &error));
    OK(graflow_session_output(session, 0, &output, &error));
    fwrite(output.data, 4 * output.shape[1], output.shape[0], out);
}

int main(int count, char **words) {
    CHECK(count == 2 && (out = fopen("c.out", "wb")));
#define JOB(name) if (!strcmp(words[1], #name)) name()
    JOB(frame); JOB(warp); JOB(track); JOB(khop); JOB(voxelize); JOB(search); JOB(model);
    return fclose(out);
}
