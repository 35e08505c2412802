// One image and one arena size, through the generated header, alone and on a pool of threads.

#include <cmath>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "ball.h"
#include "check.h"

// The floats of a .npy file, repeated up to `count`.
static std::vector<float> floats(const char *path, size_t count) {
    const size_t header = 128;
    size_t bytes;
    unsigned char *file = read_file(path, &bytes);
    std::vector<float> values(count);
    for (size_t at = 0; at < count; at++) {
        std::memcpy(&values[at], file + header + 4 * at % (bytes - header), 4);
    }
    free(file);
    return values;
}

static const size_t MOST = BALL_CAPACITY_POINTS;
static const std::vector<float> points = floats("examples/ball/points.npy", 3 * (MOST + 1));
static const std::vector<float> expected = floats("examples/ball/scores.npy", 2 * MOST);

static graflow_tensor first(size_t count) {
    return {points.data(), GRAFLOW_DTYPE_F32, 2, {count, 3}};
}

static std::vector<float> run(graflow_session *session, const graflow_pool *pool, size_t count) {
    graflow_tensor x = first(count), scores;
    OK(graflow_session_run(session, pool, &x, 1, &error));
    OK(graflow_session_output(session, BALL_OUTPUT_SCORES, &scores, &error));
    CHECK(scores.rank == 2 && scores.shape[0] == count && scores.shape[1] == 2);
    const float *found = static_cast<const float *>(scores.data);
    for (size_t at = 0; at < 2 * count; at++) CHECK(std::fabs(found[at] - expected[at]) < 1e-5f);
    return {found, found + 2 * count};
}

static void on_threads(void *jobs, graflow_task task, void *job, size_t count) {
    std::vector<std::thread> threads;
    for (size_t index = 0; index < count; index++) threads.emplace_back(task, job, index);
    for (std::thread &thread : threads) thread.join();
    ++*static_cast<int *>(jobs);
}

static ball_memory memory;

int main() {
    graflow_session *session;
    std::memset(&memory, 0xFF, sizeof memory);
    OK(ball_start(&memory, &session, &error));
    for (size_t count : {1000, 1, 77}) run(session, nullptr, count);
    size_t length, peak;
    OK(graflow_session_dim(session, 0, &length, &peak, &error));
    CHECK(length == 77 && peak == 1000);

    graflow_tensor x = first(MOST + 1), output;
    CHECK(graflow_session_run(session, nullptr, &x, 1, &error) == GRAFLOW_ERROR_CAPACITY);
    CHECK(error.needed == 8193 && error.available == 8192);
    CHECK(!std::strcmp(error.message, "dim \"points\": length: needs 8193, but the capacity is 8192"));
    CHECK(graflow_session_output(session, 0, &output, &error) == GRAFLOW_ERROR_INVALID);
    x = {memory.arena + 64, GRAFLOW_DTYPE_F32, 2, {1, 3}};
    CHECK(graflow_session_run(session, nullptr, &x, 1, &error) == GRAFLOW_ERROR_OVERLAP);

    // The description, compiled here, gives the image that the command gave.
    graflow_model *model;
    graflow_model_info info;
    OK(graflow_model_read_file("examples/ball/model.json", nullptr, 0, nullptr, 0, &model, &error));
    OK(graflow_model_describe(model, &info, &error));
    CHECK(info.image_bytes == sizeof ball_image && !std::memcmp(info.image, ball_image, info.image_bytes));
    CHECK(graflow_model_arena_bytes(model, 1) == BALL_ARENA_BYTES);
    size_t index;
    graflow_part part;
    OK(graflow_model_find(model, GRAFLOW_PART_OUTPUT, "shares", &index, &error));
    OK(graflow_model_part(model, GRAFLOW_PART_INPUT, BALL_INPUT_X, &part, &error));
    CHECK(index == BALL_OUTPUT_SHARES && std::string(part.name.text, part.name.bytes) == "x");
    CHECK(part.tensor.axes[0] == GRAFLOW_AXIS_DIM && part.tensor.axes[1] == 3);

    unsigned char handle[GRAFLOW_SESSION_BYTES];
    std::vector<unsigned char> arena(BALL_ARENA_BYTES + 3 * BALL_WORKER_BYTES);
    graflow_session *shared;
    auto start = [&](size_t kernels, size_t bytes) {
        return graflow_session_start(handle, sizeof handle, model, ball_kernels, kernels,
                                     arena.data(), bytes, &shared, &error);
    };
    CHECK(start(BALL_KERNELS, BALL_ARENA_BYTES - 1) == GRAFLOW_ERROR_MEMORY);
    CHECK(start(BALL_KERNELS - 1, arena.size()) != GRAFLOW_OK && std::strstr(error.message, "reduce"));
    OK(start(BALL_KERNELS, arena.size()));
    int jobs = 0;
    const graflow_pool pool = {3, on_threads, &jobs, GRAFLOW_SIMD_WIDEST};
    for (size_t count : {MOST, size_t{1}, size_t{77}}) {
        CHECK(run(shared, &pool, count) == run(session, nullptr, count));
    }
    CHECK(jobs > 0);

    size_t steps = 0;
    x = first(5);
    auto count = [](void *steps, size_t step) { CHECK(step == (*static_cast<size_t *>(steps))++); };
    OK(graflow_session_profile(shared, nullptr, &x, 1, count, &steps, &error));
    CHECK(steps == info.steps);
    graflow_model_free(model);
}
