/* Compiling on a host, with the options of `graflow compile`. */
#include "check.h"

#define GCN "tests/data/opgraph/models/gcn.onnx"

extern const graflow_operator graflow_op_relu;

static graflow_model *model;

/* Compiles and frees the source, and gives the model's counts. */
static graflow_model_info finish(graflow_source *source) {
    graflow_model_info info;
    graflow_model_free(model);
    OK(graflow_source_compile(source, &model, &error));
    graflow_source_free(source);
    OK(graflow_model_describe(model, &info, &error));
    return info;
}

static size_t first_capacity(void) {
    graflow_part part;
    OK(graflow_model_part(model, GRAFLOW_PART_DIM, 0, &part, &error));
    return part.capacity;
}

int main(void) {
    static const float values[30];
    static const int64_t edges[] = {0, 1, 1, 2};
    const char *const weights = "examples/ball/weights.npz";
    const graflow_operator *const operators[] = {&graflow_op_relu};
    const graflow_tensor edge_index = {edges, GRAFLOW_DTYPE_I64, 2, {2, 2}};
    const graflow_array weight = {"y.weight", {values, GRAFLOW_DTYPE_F32, 2, {2, 3}}};
    const graflow_array frames[] = {{"x", {values, GRAFLOW_DTYPE_F32, 2, {10, 3}}}, {"x", {values, GRAFLOW_DTYPE_F32, 2, {4, 3}}}};
    const graflow_dim_capacity capacity = {"points", 9};
    graflow_source *source;
    graflow_model *copy;
    graflow_model_info info, read;
    size_t bytes;
    unsigned char *file = read_file(GCN, &bytes);

    OK(graflow_source_from_onnx(file, bytes, &source, &error));
    free(file);
    CHECK(graflow_source_compile(source, &copy, &error) == GRAFLOW_ERROR_INVALID && !copy);
    OK(graflow_source_fix(source, "N", 3, &error));
    OK(graflow_source_bind(source, "edge_index", &edge_index, &error));
    CHECK(finish(source).inputs == 1);

    OK(graflow_source_from_description("{\"version\": 1, \"inputs\": {\"x\": {\"shape\": [\"rows\", 3]}},"
                                       "\"nodes\": [{\"name\": \"y\", \"op\": \"linear\", \"inputs\": \"x\"}], \"outputs\": [\"y\"]}",
                                       &weight, 1, &source, &error));
    OK(graflow_source_calibrate(source, frames, 1, 2, 20, NULL, &error));
    CHECK(finish(source).steps == 1 && first_capacity() == 12);

    OK(graflow_source_read_file("examples/ball/model.json", &weights, 1, &source, &error));
    OK(graflow_source_set_operators(source, operators, 1, &error));
    OK(graflow_source_set_capacity(source, "points", 9, &error));
    info = finish(source);
    CHECK(first_capacity() == 9);

    OK(graflow_model_read_file("examples/ball/model.json", &capacity, 1, operators, 1, &copy, &error));
    OK(graflow_model_write_file(copy, "target/c/source.gfm", &error));
    OK(graflow_model_write_file(copy, "target/c/source_model.h", &error));
    OK(graflow_model_draw(copy, "target/c/source.dot", &error));
    graflow_model_free(copy);
    OK(graflow_model_read_file("target/c/source.gfm", NULL, 0, NULL, 0, &copy, &error));
    OK(graflow_model_describe(copy, &read, &error));
    CHECK(read.image_bytes == info.image_bytes && !memcmp(read.image, info.image, info.image_bytes));
    graflow_model_free(copy);
    graflow_model_free(model);
    return 0;
}
