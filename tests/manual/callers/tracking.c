#include "check.h"
#include "snippet"

int main(void) {
    static uint16_t wall[60 * 60];
    static const float still[60 * 60 * 2];
    const graflow_intrinsics camera = {100, 100, 30, 30};
    const size_t bytes = graflow_track_bytes(640 * 480, 1500);
    graflow_tracking tracking;
    graflow_image flow;
    for (int pixel = 0; pixel < 60 * 60; pixel++) wall[pixel] = 1000;
    OK(graflow_image_view(still, GRAFLOW_DTYPE_F32, 60, 60, 2, GRAFLOW_LAYOUT_PLANAR, &flow, &error));
    OK(track(wall, wall, flow, camera, malloc(bytes), bytes, &tracking, &error));
    CHECK(tracking.tracked_pixels > 1000);
}
