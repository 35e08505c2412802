// A million frames of changing length through one arena allocate nothing, and each gives the bits
// that it gives in a fresh arena.
#include <cstring>
#include <random>
#include <vector>

#include "allocations.h"
#include "check.h"
#include "endurance.h"
#include "graflow.hpp"

struct Frame {
    std::vector<float> points;
    std::vector<uint32_t> edges;
    graflow_status status;
    std::vector<float> answer;
};

static std::minstd_rand draw;
static endurance_memory memory;

// Some frames are empty, some are over capacity, and some fail half way on an edge to no point.
static Frame make_frame() {
    const size_t points = draw() % (ENDURANCE_CAPACITY_POINTS + 2);
    const size_t edges = points ? draw() % (ENDURANCE_CAPACITY_EDGES + 2) : 0;
    Frame frame{std::vector<float>(2 * points), std::vector<uint32_t>(2 * edges), GRAFLOW_OK, {}};
    for (float &value : frame.points) value = float(draw() % 1000) / 200;
    for (uint32_t &end : frame.edges) end = draw() % 200 ? draw() % points : points;
    return frame;
}

static graflow_status run(graflow::Session &session, const Frame &frame, graflow::Span<const float> &answer) {
    const size_t edges = frame.edges.size() / 2;
    const graflow_tensor inputs[] = {
        {frame.points.data(), GRAFLOW_DTYPE_F32, 2, {frame.points.size() / 2, 2}},
        {frame.edges.data(), GRAFLOW_DTYPE_U32, 1, {edges}},
        {frame.edges.data() + edges, GRAFLOW_DTYPE_U32, 1, {edges}},
    };
    graflow_tensor output{};
    const graflow_status status = graflow_session_run(session, nullptr, inputs, 3, &error);
    if (status == GRAFLOW_OK) OK(graflow_session_output(session, 0, &output, &error));
    answer = {static_cast<const float *>(output.data), output.shape[0] * output.shape[1]};
    return status;
}

int main() {
    const char *preloaded = std::getenv("LD_PRELOAD");
    const bool under_valgrind = preloaded && std::strstr(preloaded, "vgpreload");
    graflow::Span<const float> answer;

    std::vector<Frame> frames(under_valgrind ? 100 : 5000);
    size_t failures = 0;
    for (Frame &frame : frames) {
        std::memset(&memory, 0xFF, sizeof memory);
        auto fresh = *graflow::Session::start(endurance_start, memory);
        frame = make_frame();
        frame.status = run(fresh, frame, answer);
        frame.answer.assign(answer.begin(), answer.end());
        failures += frame.status != GRAFLOW_OK;
    }
    CHECK(0 < failures && failures < frames.size() / 3);

    const size_t before = allocations;
    CHECK(before > 0);
    auto session = *graflow::Session::start(endurance_start, memory);
    for (int count = 0; count < (under_valgrind ? 1000 : 1000000); count++) {
        const Frame &frame = frames[draw() % frames.size()];
        CHECK(run(session, frame, answer) == frame.status && answer.size() == frame.answer.size());
        CHECK(answer.empty() || !std::memcmp(answer.data(), frame.answer.data(), sizeof(float) * answer.size()));
    }
    CHECK(allocations == before);
}
