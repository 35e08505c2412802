/* Runs a model and tracks a frame in static memory. The two headers come from:
 *
 *   graflow compile examples/ball/model.json --cap points=16 -o ball.gfm --header ball.h
 *   graflow size --track pixels=1024,nodes=64 -o sizes.h */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ball.h"
#include "sizes.h"

enum { SIDE = 32 };

static ball_memory model_memory;
static unsigned char track_memory[GRAFLOW_SIZE_TRACK_BYTES];
static uint16_t near[SIDE * SIDE], far[SIDE * SIDE];
static float still[2 * SIDE * SIDE];
static graflow_error error;

float score_in_cpp(const float *point);

static int run_model(void) {
    const float point[3] = {0.1f, 0.2f, 0.3f};
    const graflow_tensor x = {point, GRAFLOW_DTYPE_F32, 2, {1, 3}};
    graflow_session *session;
    graflow_tensor scores;
    if (ball_start(&model_memory, &session, &error) || graflow_session_run(session, NULL, &x, 1, &error) ||
        graflow_session_output(session, BALL_OUTPUT_SCORES, &scores, &error)) return 0;
    const float inside = ((const float *)scores.data)[1];
    return sqrtf(inside) > 0.8f && inside == score_in_cpp(point);
}

/* A wall that backs away by 10 mm. */
static int track(void) {
    graflow_frame_pair pair = {{near, NULL, SIDE, SIDE, 1000, {100, 100, 16, 16}}, far, {0}};
    graflow_track_options options = graflow_track_options_default();
    graflow_tracking tracking;
    for (int pixel = 0; pixel < SIDE * SIDE; pixel++) near[pixel] = 1000, far[pixel] = 1010;
    options.graph.erosion = 1;
    return !graflow_image_view(still, GRAFLOW_DTYPE_F32, SIDE, SIDE, 2, GRAFLOW_LAYOUT_PLANAR, &pair.flow, &error) &&
           !graflow_track(&pair, &options, GRAFLOW_SIZE_TRACK_PIXELS, GRAFLOW_SIZE_TRACK_NODES, NULL,
                          track_memory, sizeof track_memory, &tracking, &error) &&
           fabsf(tracking.scene_flow[3 * (16 * SIDE + 16) + 2] - 0.01f) < 1e-3f;
}

int main(void) {
    /* The host worked out this size. It must be exact here too. */
    const int exact = graflow_track_bytes(GRAFLOW_SIZE_TRACK_PIXELS, GRAFLOW_SIZE_TRACK_NODES) == sizeof track_memory;
    const int passed = exact && run_model() && track();
    printf("C on Cortex-M4F %s %s\n", passed ? "passed" : "failed", error.message);
    return !passed;
}
