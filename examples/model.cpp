// Runs a model that is built into the program, with no heap. The header comes from:
//
//   graflow compile examples/ball/model.json -o ball.gfm --header ball.h

#include <cstdio>

#include "ball.h"

static ball_memory memory;

int main() {
    const float points[][3] = {{0.1f, 0.2f, 0.3f}, {0.9f, 0.9f, 0.0f}, {-0.5f, 0.0f, 0.5f}};
    const size_t count = sizeof points / sizeof points[0];
    const graflow_tensor x = {points, GRAFLOW_DTYPE_F32, 2, {count, 3}};

    graflow_session *session;
    graflow_tensor scores;
    graflow_error error;
    if (ball_start(&memory, &session, &error) ||
        graflow_session_run(session, nullptr, &x, 1, &error) ||
        graflow_session_output(session, BALL_OUTPUT_SCORES, &scores, &error)) {
        std::fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    std::printf("%u bytes for up to %u points\n", BALL_ARENA_BYTES, BALL_CAPACITY_POINTS);
    for (size_t point = 0; point < scores.shape[0]; point++) {
        const float inside = static_cast<const float *>(scores.data)[2 * point + 1];
        std::printf("point %zu is inside the ball with probability %.2f\n", point, inside);
    }
}
