// Tracks the motorcycle pair, whose every point moves 193 mm to the left.
//
// The tracker sizes its memory on the first frame and allocates nothing for later ones. To give it
// a block of your own, construct it with the capacities and a graflow::Memory.
#include <cmath>
#include <cstdio>

#include "graflow.hpp"

int main() {
    // On an error, value() prints the message and stops. Test the result to handle it yourself.
    const auto depth = graflow::load_depth("examples/motorcycle/depth.png").value();
    const auto target = graflow::load_depth("examples/motorcycle/target_depth.png").value();
    const auto camera = graflow::load_intrinsics("examples/motorcycle/intrinsics.txt").value();
    const auto flow = graflow::load_flow("examples/motorcycle/flow.png").value();

    graflow::Tracker tracker;
    tracker.options.graph.node_coverage = 0.1f;
    tracker.options.graph.erosion = 1;
    auto tracking = tracker.track(depth, target, camera, flow);
    if (!tracking) {
        std::fprintf(stderr, "%s\n", tracking.message());
        return 1;
    }

    double sideways = 0;
    for (size_t pixel = 0; pixel < depth.size(); ++pixel) {
        const float x = tracking->scene_flow[3 * pixel];
        if (std::isfinite(x)) sideways += 1000.0 * x / tracking->tracked_pixels;
    }
    std::printf("%zu nodes; %zu pixels moved %.1f mm along x\n", tracking->graph.node_count,
                tracking->tracked_pixels, sideways);
    return std::fabs(sideways + 193) < 0.5 ? 0 : 1;
}
