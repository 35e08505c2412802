/* Keys, voxelising, the manager and its layers, through the C API. */
#include <math.h>
#include <string.h>

#include "check.h"

static unsigned char scratch[4096];

static void keys(void) {
    graflow_sparse_key key = {4, 0, {0}, ""}, twin = {4, 1, {2, 2, 2}, "pruned"};
    const uint32_t stride[] = {2, 2, 2};
    char text[GRAFLOW_SPARSE_KEY_TEXT_BYTES];
    uint64_t hash;
    CHECK(graflow_sparse_key_set(&key, stride, 2, "", &error) == GRAFLOW_ERROR_MISMATCH);
    CHECK(!graflow_sparse_key_equal(&key, &key));
    OK(graflow_sparse_key_set(&key, stride, 3, "pruned", &error));
    CHECK(graflow_sparse_key_equal(&key, &twin));
    OK(graflow_sparse_key_text(&key, text, &error));
    CHECK(strcmp(text, "coordinate map key:[2, 2, 2]:pruned") == 0);
    OK(graflow_sparse_key_hash(&key, &hash, &error));
    CHECK(hash == 0xbc133d60acd0a67fULL);
}

static void voxels(void) {
    float values[] = {0.1f, 0.7f, -0.2f, 0.0f, 0.4f, 0.9f};
    const graflow_sparse_grid grid = {2, {0.5, 0.5}, {0}, {0}, 0};
    graflow_tensor points = {NULL, GRAFLOW_DTYPE_F32, 2, {3, 2}};
    const size_t bytes = graflow_sparse_voxelize_bytes(3);
    const int32_t batches[] = {0, 7, 0};
    int32_t coords[6];
    uint32_t first[2], inverse[3];
    size_t count;
    points.data = values;
#define VOXELIZE(bytes, capacity) \
    graflow_sparse_voxelize(&grid, &points, batches, NULL, scratch, bytes, coords, capacity, first, inverse, &count, &error)
    OK(VOXELIZE(bytes, 2));
    CHECK(count == 2);
    SAME(coords, int32_t, 0, 0, 1, 7, -1, 0);
    SAME(first, uint32_t, 0, 1);
    SAME(inverse, uint32_t, 0, 1, 0);
    CHECK(VOXELIZE(bytes - 1, 2) == GRAFLOW_ERROR_MEMORY);
    CHECK(VOXELIZE(bytes, 1) == GRAFLOW_ERROR_CAPACITY && error.needed == 2);
    values[5] = NAN;
    CHECK(VOXELIZE(bytes, 2) == GRAFLOW_ERROR_INVALID && strstr(error.message, "row 2"));
}

/* One axis: voxels 3, -1 and 2 of batch 0, and 2 of batch 7. */
static const int32_t rows[] = {0, 3, 0, -1, 0, 2, 7, 2, 0, 3};
static const float x[] = {1, 2, 4, 8};

static void layers(graflow_sparse_manager *manager, const graflow_sparse_key *fine) {
    graflow_sparse_layer layer = {GRAFLOW_SPARSE_CONVOLUTION, {2}, {2}, {1}};
    const float kernel[] = {10, 100}, bias[] = {0.5f}, query[] = {0, 2.25f};
    graflow_sparse_weights weights = {.inputs = 1, .outputs = 1};
    graflow_sparse_key key = *fine;
    graflow_sparse_pairs pairs;
    float coarse[3], out[4];
    uint32_t batches[4];
    weights.kernel = kernel;
    weights.bias = bias;

    OK(graflow_sparse_manager_connect(manager, &layer, &key, NULL, NULL, &key, &pairs, &error));
    CHECK(key.tensor_stride[0] == 2 && pairs.output_rows == 3);
    OK(graflow_sparse_convolve(&pairs, NULL, &weights, x, coarse, &error));
    SAME(coarse, float, 200.5f, 140.5f, 80.5f);
    OK(graflow_sparse_pool(x, 4, 1, pairs.inputs, pairs.outputs, pairs.count, GRAFLOW_REDUCE_MEAN, NULL,
                           scratch, graflow_sparse_pool_bytes(3, pairs.count), coarse, 3, &error));
    SAME(coarse, float, 2, 2.5f, 8);

    layer.kind = GRAFLOW_SPARSE_TRANSPOSED;
    weights.bias = NULL;
    weights.channelwise = 1;
    OK(graflow_sparse_manager_connect(manager, &layer, &key, NULL, NULL, &key, &pairs, &error));
    CHECK(graflow_sparse_key_equal(&key, fine));
    OK(graflow_sparse_convolve(&pairs, NULL, &weights, coarse, out, &error));
    SAME(out, float, 250, 200, 25, 80);
    CHECK(graflow_sparse_convolve(&pairs, NULL, &weights, out, out, &error) == GRAFLOW_ERROR_OVERLAP);

    OK(graflow_sparse_manager_origin(manager, NULL, &key, &error));
    OK(graflow_sparse_batch_rows(manager, fine, &key, batches, 4, &error));
    OK(graflow_sparse_take(x, 2, 1, batches, 4, out, &error));
    OK(graflow_sparse_combine(x, 4, 1, batches, GRAFLOW_SPARSE_SUBTRACT, out, 4, &error));
    SAME(out, float, -6, -7, 1, 2);
    OK(graflow_sparse_interpolate(manager, fine, x, 1, query, 1, scratch,
                                  graflow_sparse_interpolate_bytes(4), out, &error));
    CHECK(out[0] == 3.25f);
}

static void maps(void) {
    const graflow_sparse_capacity capacity = {1, 6, 18, 2, 4, 8, 8};
    const size_t bytes = graflow_sparse_manager_bytes(capacity);
    unsigned char *memory = malloc(bytes + 1);
    graflow_sparse_manager *manager;
    graflow_sparse_key key[2] = {{2, 1, {1}, ""}, {2, 0, {0}, ""}}, made;
    const uint8_t keep[] = {0, 1, 0, 1};
    const uint32_t stride = 4;
    uint32_t first[5], inverse[6];
    const int32_t *coords;
    size_t count;

    CHECK(graflow_sparse_manager_init(memory, bytes - 1, capacity, &manager, &error) == GRAFLOW_ERROR_MEMORY);
    OK(graflow_sparse_manager_init(memory + 1, bytes, capacity, &manager, &error));
    OK(graflow_sparse_manager_insert(manager, rows, 5, NULL, &key[0], first, inverse, &error));
    SAME(inverse, uint32_t, 0, 1, 2, 3, 0);
    layers(manager, &key[0]);

    CHECK(graflow_sparse_manager_coords(manager, &key[1], &coords, &count, &error) == GRAFLOW_ERROR_INVALID);
    OK(graflow_sparse_manager_prune(manager, &key[0], keep, 4, &key[1], first, &error));
    OK(graflow_sparse_manager_union(manager, key, 2, NULL, &made, inverse, 6, &error));
    SAME(inverse, uint32_t, 0, 1, 2, 3, 1, 3);
    OK(graflow_sparse_manager_stride(manager, &made, &stride, NULL, &made, &error));
    OK(graflow_sparse_manager_coords(manager, &made, &coords, &count, &error));
    CHECK(count == 3 && strcmp(made.id, "merge") == 0);
    SAME(coords, int32_t, 0, -4, 0, 0, 7, 0);
    CHECK(graflow_sparse_manager_insert(manager, rows, 5, NULL, &key[0], NULL, NULL, &error) == GRAFLOW_ERROR_CAPACITY);
    OK(graflow_sparse_manager_key(manager, 3, &made, &error));
    CHECK(graflow_sparse_key_equal(&made, &key[1]));

    OK(graflow_sparse_manager_clear(manager, &error));
    CHECK(graflow_sparse_manager_key(manager, 0, &made, &error) == GRAFLOW_ERROR_OUT_OF_RANGE);
    free(memory);
}

/* Voxels 3, 0 and 2 of a line of five, with the features 1, 2 and 4, as a dense convolution sees them. */
static void spconv(void) {
    const int32_t line[] = {0, 3, 0, 0, 0, 2};
    const float kernel[] = {100, 10, 1};
    const graflow_sparse_weights weights = {.kernel = kernel, .inputs = 1, .outputs = 1};
    const graflow_spconv_voxels fine = {line, 3, {5}};
    const graflow_spconv_capacity capacity = {1, 3, 6, 9};
    graflow_spconv_layer layer = {GRAFLOW_SPCONV_SUBMANIFOLD, {3}, {2}, {1}, {1}};
    static unsigned char memory[2][1024], spare[32768];
    graflow_spconv_voxels made;
    graflow_sparse_pairs pairs, inverse;
    float out[6];
#define CONNECT()                                                                                          \
    graflow_spconv_connect(&layer, &fine, capacity, NULL, memory[0], graflow_spconv_connect_bytes(layer, capacity), \
                           spare, graflow_spconv_connect_scratch_bytes(layer, capacity), &made, &pairs, &error)
    OK(CONNECT());
    OK(graflow_sparse_convolve(&pairs, NULL, &weights, x, out, &error));
    SAME(out, float, 410, 20, 41);

    layer.kind = GRAFLOW_SPCONV_CONVOLUTION;
    OK(CONNECT());
    OK(graflow_sparse_convolve(&pairs, NULL, &weights, x, out, &error));
    CHECK(made.rows == 3 && made.shape[0] == 3);
    SAME(made.coords, int32_t, 0, 0, 0, 1, 0, 2);
    SAME(out, float, 20, 41, 100);
    OK(graflow_sparse_transpose(&pairs, NULL, memory[1], graflow_sparse_transpose_bytes(3, pairs.count, 3), &inverse, &error));
    OK(graflow_sparse_convolve(&inverse, NULL, &weights, x, out, &error));
    SAME(out, float, 402, 10, 20);

    layer.kind = GRAFLOW_SPCONV_TRANSPOSED;
    CHECK(CONNECT() == GRAFLOW_ERROR_CAPACITY && error.needed == 7);
    layer.stride[0] = 1;
    OK(CONNECT());
    OK(graflow_sparse_convolve(&pairs, NULL, &weights, x, out, &error));
    SAME(out, float, 20, 402, 140, 14, 1);
}

/* Wide enough that packing moves the weights: two offsets, each of 2 inputs and 32 outputs. */
static void fused(void) {
    const uint32_t starts[] = {0, 1, 2}, from[] = {0, 1}, to[] = {0, 0};
    const graflow_sparse_pairs pairs = {2, 2, starts, from, to, 2, 1};
    float kernel[2][64], packed[2][64], out[32];
    graflow_sparse_weights weights = {.kernel = packed[0], .inputs = 2, .outputs = 32};
    for (int i = 0; i < 128; i++) kernel[i / 64][i % 64] = (float)(i % 13 - 6);
    for (int i = 0; i < 32; i++) out[i] = 3;
    for (int n = 0; n < 2; n++) OK(graflow_weights_pack(kernel[n], 2, 32, false, packed[n], &error));
    weights.flags = GRAFLOW_PRODUCT_PACKED | GRAFLOW_PRODUCT_ACCUMULATE;
    weights.activation = (graflow_activation){GRAFLOW_ACTIVATION_LEAKY_RELU, 0.5f, 0};
    OK(graflow_sparse_convolve(&pairs, NULL, &weights, x, out, &error));
    for (int i = 0; i < 32; i++) {
        const float sum = 3 + kernel[0][i] + 2 * kernel[0][32 + i] + 4 * kernel[1][i] + 8 * kernel[1][32 + i];
        CHECK(out[i] == (sum < 0 ? sum / 2 : sum));
    }
    weights.channelwise = 1;
    CHECK(graflow_sparse_convolve(&pairs, NULL, &weights, x, out, &error) == GRAFLOW_ERROR_INVALID);
    weights.channelwise = 0;
    weights.activation.kind = 99;
    CHECK(graflow_sparse_convolve(&pairs, NULL, &weights, x, out, &error) == GRAFLOW_ERROR_OUT_OF_RANGE);
}

static void files(void) {
    graflow_loaded *cloud, *copy;
    graflow_tensor points, found;
    OK(graflow_cloud_read_file("tests/data/sparse/sweep/points.bin", 0, &cloud, &points, &error));
    OK(graflow_cloud_write_file(&points, NULL, "target/c/sparse.ply", &error));
    OK(graflow_cloud_read_file("target/c/sparse.ply", 0, &copy, &found, &error));
    CHECK(found.shape[0] == 1000 && memcmp(found.data, points.data, 16000) == 0);
    graflow_loaded_free(copy);
    OK(graflow_cloud_write_file(&points, &points, "target/c/sparse.ply", &error));
    OK(graflow_cloud_read_file("target/c/sparse.ply", 0, &copy, &found, &error));
    CHECK(found.shape[1] == 7);
    OK(graflow_cloud_draw(&points, "target/c/sparse.png", &error));
    graflow_loaded_free(copy);
    graflow_loaded_free(cloud);
}

int main(void) {
    keys();
    voxels();
    maps();
    spconv();
    fused();
    files();
    return 0;
}
