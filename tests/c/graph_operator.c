/* Operators written in C, in a graph that is built, compiled, run and trained with no heap. */

#include <math.h>
#include <string.h>

#include "check.h"

#define TRY(call)                                \
    do {                                         \
        graflow_status status = (call);          \
        if (status != GRAFLOW_OK) return status; \
    } while (0)

extern const graflow_operator graflow_op_mul, graflow_op_mse;

static int overwrites;

/* "power": x to an integer power. With a context it is the gradient, which has a second input. */
static graflow_status power(void *context, graflow_step *step) {
    graflow_tensor x, gradient = {0};
    int32_t n;
    void *y;
    size_t count, i;
    bool in_place;
    TRY(graflow_step_int(step, 0, &n));
    TRY(graflow_step_output(step, 0, &y, &count));
    TRY(graflow_step_is_in_place(step, 0, &in_place));
    overwrites += in_place;
    x.data = y;
    if (!in_place) TRY(graflow_step_input(step, 0, &x));
    if (context) TRY(graflow_step_input(step, 1, &gradient));
    for (i = 0; i < count; i++) {
        const float base = ((const float *)x.data)[i];
        const float factor = context ? n * ((const float *)gradient.data)[i] : base;
        ((float *)y)[i] = factor * powf(base, n - 1);
    }
    return GRAFLOW_OK;
}

static graflow_status same_type(void *context, graflow_infer *node) {
    graflow_type x;
    int32_t n;
    (void)context;
    TRY(graflow_infer_input(node, 0, &x));
    TRY(graflow_infer_int(node, 0, &n));
    TRY(n == 1 ? graflow_infer_view(node, 0) : graflow_infer_in_place(node, 0));
    return x.dtype == GRAFLOW_DTYPE_F32 && n >= 1 ? graflow_infer_output(node, &x) : GRAFLOW_ERROR_INVALID;
}

/* "above": the values over a threshold, of which at most two are expected. */
static graflow_status above(void *context, graflow_step *step) {
    graflow_tensor x;
    float threshold, *kept;
    void *scratch, *y;
    size_t count = 0, bytes, i;
    (void)context;
    TRY(graflow_step_input(step, 0, &x));
    TRY(graflow_step_float(step, 0, &threshold));
    TRY(graflow_step_scratch(step, &scratch, &bytes));
    CHECK(bytes >= x.shape[0] * sizeof(float));
    for (kept = scratch, i = 0; i < x.shape[0]; i++) {
        if (((const float *)x.data)[i] > threshold) kept[count++] = ((const float *)x.data)[i];
    }
    TRY(graflow_step_set_dim(step, 0, count));
    TRY(graflow_step_output(step, 0, &y, &count));
    memcpy(y, kept, count * sizeof(float));
    return GRAFLOW_OK;
}

static graflow_status infer_above(void *context, graflow_infer *node) {
    graflow_type x;
    size_t most;
    float threshold;
    (void)context;
    TRY(graflow_infer_float(node, 0, &threshold));
    CHECK(threshold == 2);
    TRY(graflow_infer_input(node, 0, &x));
    TRY(graflow_infer_capacity(node, x.axes[0], &most));
    TRY(graflow_infer_scratch(node, most * sizeof(float)));
    TRY(graflow_infer_dim(node, "kept", 2, &x.axes[0]));
    return graflow_infer_output(node, &x);
}

static const graflow_kernel kernels[] = {
    {"power_gradient", power, &error}, {"power", power, NULL}, {"above", above, NULL}};
static const graflow_operator *operators[3];
static unsigned char workspace[32768];
static graflow_graph *graph;

static void define_operators(void) {
    static unsigned char memory[3][GRAFLOW_OPERATOR_BYTES];
    static const char *const inputs[] = {"x", "gradient"}, *const outputs[] = {"y"};
    const graflow_attribute n = {.name = "n", .kind = GRAFLOW_ATTRIBUTE_INT, .integer = 1};
    const graflow_attribute threshold = {.name = "threshold", .kind = GRAFLOW_ATTRIBUTE_FLOAT};
    int i;
    for (i = 0; i < 3; i++) {
        const graflow_operator_definition definition = {
            .kernel = &kernels[i], .infer = i == 2 ? infer_above : same_type,
            .inputs = inputs, .input_count = i == 0 ? 2 : 1, .outputs = outputs, .output_count = 1,
            .attributes = i == 2 ? &threshold : &n, .attribute_count = 1,
            .gradient = i == 1 ? operators[0] : NULL};
        OK(graflow_operator_define(memory[i], sizeof memory[i], &definition, &operators[i], &error));
    }
}

static graflow_port apply(const char *name, const graflow_operator *op, graflow_port a,
                          const graflow_port *b, const graflow_attribute *attribute) {
    graflow_port arguments[2], result = {0, 0};
    arguments[0] = a, arguments[1] = b ? *b : a;
    OK(graflow_graph_add_operator(graph, name, op, arguments, b ? 2 : 1, attribute,
                                  attribute != NULL, &result.node, &error));
    return result;
}

static graflow_session *start(const graflow_compile_options *options) {
    static unsigned char handles[2][GRAFLOW_SESSION_BYTES], arena[4096];
    static const graflow_kernel *table[512] = {&kernels[0], &kernels[1], &kernels[2]};
    static uint64_t image[1024];
    const graflow_model *model;
    graflow_session *session;
    size_t bytes, count;
    const graflow_kernel *const *builtin = graflow_builtin_kernels(&count);
    CHECK(count + 3 <= 512);
    memcpy(table + 3, builtin, count * sizeof *table);
    OK(graflow_graph_compile(graph, options, workspace, sizeof workspace, image, sizeof image, &bytes, &error));
    OK(graflow_model_open(handles[0], GRAFLOW_MODEL_BYTES, image, bytes, &model, &error));
    OK(graflow_session_start(handles[1], GRAFLOW_SESSION_BYTES, model, table, count + 3, arena, sizeof arena,
                             &session, &error));
    return session;
}

static float first_output(graflow_session *session, const graflow_tensor *inputs, size_t count) {
    graflow_tensor output;
    OK(graflow_session_run(session, NULL, inputs, count, &error));
    OK(graflow_session_output(session, 0, &output, &error));
    return *(const float *)output.data;
}

int main(void) {
    static unsigned char memory[8192];
    static const float xs[] = {1, 2, 3, 4}, targets[] = {4, 16}, one = 1, small = 0.001f;
    const graflow_graph_capacity capacity = {12, 32, 0, 1, 1024};
    const graflow_attribute square = {.name = "n", .kind = GRAFLOW_ATTRIBUTE_INT, .integer = 2};
    const graflow_attribute over = {.name = "threshold", .kind = GRAFLOW_ATTRIBUTE_FLOAT, .real = 2};
    graflow_tensor scalar = {&one, GRAFLOW_DTYPE_F32, 0, {0}}, state;
    graflow_tensor frame[2] = {{xs, GRAFLOW_DTYPE_F32, 1, {3}}, {targets, GRAFLOW_DTYPE_F32, 1, {2}}};
    graflow_compile_options options = {.values = 64, .constant_bytes = 1024};
    graflow_type type = {GRAFLOW_DTYPE_F32, 1, {0}}, inferred;
    graflow_port x = {0, 0}, weight = {0, 0}, target = {0, 0}, y, kept;
    graflow_session *session;
    graflow_node output;
    graflow_node_info info;
    const graflow_operator *found;
    graflow_attribute setting;
    graflow_name name;
    size_t most;
    int step;

    define_operators();
    CHECK(graflow_compile_bytes(options.values, options.constant_bytes) <= sizeof workspace);
    OK(graflow_graph_init(memory, sizeof memory, capacity, &graph, &error));
    OK(graflow_graph_add_dim(graph, "count", 4, &type.axes[0], &error));
    OK(graflow_graph_add_input(graph, "x", &type, &x.node, &error));
    OK(graflow_graph_add_constant(graph, "w", &scalar, true, &weight.node, &error));
    OK(graflow_graph_describe(graph, weight.node, &info, &error));
    CHECK(info.role == GRAFLOW_ROLE_WEIGHT && info.tensor.rank == 0 && *(const float *)info.tensor.data == 1);
    OK(graflow_graph_describe(graph, x.node, &info, &error));
    CHECK(info.role == GRAFLOW_ROLE_INPUT && !info.tensor.data && info.input.axes[0] == type.axes[0]);
    OK(graflow_graph_dim(graph, 0, &name, &most, &error));
    CHECK(most == 4 && name.bytes == 5 && !memcmp(name.text, "count", 5));
    CHECK(graflow_operator_find("times", &found, &error) == GRAFLOW_ERROR_NOT_FOUND);
    OK(graflow_operator_find("mul", &found, &error));
    CHECK(found == &graflow_op_mul);
    y = apply("y", operators[1], apply("scaled", found, x, &weight, NULL), NULL, &square);
    kept = apply("large", operators[2], y, NULL, &over);
    OK(graflow_graph_add_output(graph, "kept", kept, &output, &error));
    OK(graflow_graph_infer(graph, &options, workspace, sizeof workspace, &kept, 1, &inferred, &error));
    CHECK(inferred.rank == 1 && inferred.axes[0] == GRAFLOW_AXIS_DIM + 1);
    CHECK(graflow_graph_set_attributes(graph, y.node, &over, 1, &error) == GRAFLOW_ERROR_NOT_FOUND);
    CHECK(strstr(error.message, "\"threshold\""));
    OK(graflow_graph_attribute(graph, kept.node, "threshold", &setting, &error));
    CHECK(setting.kind == GRAFLOW_ATTRIBUTE_FLOAT && setting.real == 2);

    /* To the power 1, which is the default, it is a view and never runs. */
    OK(graflow_graph_attribute(graph, y.node, "n", &setting, &error));
    OK(graflow_graph_set_attributes(graph, y.node, NULL, 0, &error));
    CHECK(first_output(start(&options), frame, 1) == 3 && overwrites == 0);
    OK(graflow_graph_set_attributes(graph, y.node, &setting, 1, &error));

    session = start(&options);
    CHECK(first_output(session, frame, 1) == 4 && overwrites == 1);
    frame[0].shape[0] = 4;
    CHECK(graflow_session_run(session, NULL, frame, 1, &error) == GRAFLOW_ERROR_CAPACITY);
    CHECK(!strcmp(error.message, "node \"large\": dim \"large.kept\": length: needs 3, but the capacity is 2"));

    /* One node backward: the slope of x * x at 1, times a gradient of 4. */
    frame[0].shape[0] = 2;
    options.node = y.node, options.open = &type, options.open_count = 1, options.pass = GRAFLOW_PASS_BACKWARD;
    CHECK(first_output(start(&options), frame, 2) == 8);
    OK(graflow_graph_infer(graph, &options, workspace, sizeof workspace, &y, 1, &inferred, &error));
    CHECK(inferred.axes[0] == type.axes[0]);
    options.node = kept.node;
    CHECK(graflow_graph_infer(graph, &options, workspace, sizeof workspace, NULL, 0, NULL, &error));
    CHECK(strstr(error.message, "\"large\"") && strstr(error.message, "has no gradient"));

    /* Training finds the w for which (w * x)^2 is the target. */
    OK(graflow_graph_replace(graph, &kept.node, 1, NULL, 0, &error));
    OK(graflow_graph_add_input(graph, "target", &type, &target.node, &error));
    scalar.data = &small;
    OK(graflow_graph_add_constant(graph, "rate", &scalar, false, &options.rate.node, &error));
    options.loss = apply("loss", &graflow_op_mse, y, &target, NULL);
    options.node = 0, options.open_count = 0, options.pass = GRAFLOW_PASS_TRAIN;
    session = start(&options);
    for (step = 0; step < 200; step++) OK(graflow_session_run(session, NULL, frame, 2, &error));
    OK(graflow_session_state(session, 0, &state, &error));
    CHECK(fabsf(*(const float *)state.data - 2) < 1e-4f);
    scalar.data = &one;
    OK(graflow_session_set_state(session, 0, &scalar, &error));
    CHECK(first_output(session, frame, 2) == 1);
    return 0;
}
