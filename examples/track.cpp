// Tracks the motorcycle pair, whose every point moves 193 mm to the left.
//
// Reading the files allocates. Tracking does not: it works in one block whose size is known first.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "graflow.h"

static graflow_error error;

static void check(graflow_status status) {
    if (status != GRAFLOW_OK) {
        std::fprintf(stderr, "%s\n", error.message);
        std::exit(1);
    }
}

static graflow_tensor read_depth(const char *path, graflow_loaded **owner) {
    size_t count;
    graflow_tensor depth;
    check(graflow_arrays_open(path, GRAFLOW_READ_DEPTH, owner, &count, &error));
    check(graflow_arrays_get(*owner, 0, nullptr, &depth, &error));
    return depth;
}

int main() {
    graflow_loaded *owners[3] = {};
    const graflow_tensor source = read_depth("examples/motorcycle/depth.png", &owners[0]);
    const graflow_tensor target = read_depth("examples/motorcycle/target_depth.png", &owners[1]);
    if (source.shape[0] != target.shape[0] || source.shape[1] != target.shape[1]) return 1;

    graflow_frame_pair pair{};
    pair.source.depth = static_cast<const uint16_t *>(source.data);
    pair.source.height = source.shape[0];
    pair.source.width = source.shape[1];
    pair.source.units_per_metre = 1000;
    pair.target_depth = static_cast<const uint16_t *>(target.data);
    check(graflow_intrinsics_open("examples/motorcycle/intrinsics.txt", &pair.source.intrinsics, &error));
    check(graflow_flow_open("examples/motorcycle/flow.png", &owners[2], &pair.flow, &error));

    const size_t max_pixels = 741 * 500, max_nodes = 1000;
    std::vector<unsigned char> memory(graflow_track_bytes(max_pixels, max_nodes));
    graflow_track_options options = graflow_track_options_default();
    options.graph.node_coverage = 0.1f;
    options.graph.erosion = 1;

    // Once for each frame:
    graflow_tracking tracking;
    check(graflow_track(&pair, &options, max_pixels, max_nodes, nullptr, memory.data(),
                        memory.size(), &tracking, &error));

    double sideways = 0;
    for (size_t pixel = 0; pixel < tracking.graph.skin.count; ++pixel) {
        const float x = tracking.scene_flow[3 * pixel];
        if (std::isfinite(x)) sideways += 1000.0 * x / tracking.tracked_pixels;
    }
    std::printf("%zu nodes in %zu bytes; %zu pixels moved %.1f mm along x\n",
                tracking.graph.node_count, memory.size(), tracking.tracked_pixels, sideways);
    for (graflow_loaded *owner : owners) graflow_loaded_free(owner);
    return std::fabs(sideways + 193) < 0.5 ? 0 : 1;
}
