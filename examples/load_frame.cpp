// Loads a frame as Python left it, pickle included, and prints where its first nodes move.
//
// Usage: load_frame [FOLDER], with flow.oflow, graph.bin, adjacency.pkl and mask.npy in FOLDER.
#include <cstdio>
#include <string>
#include <vector>

#include "graflow.h"

int main(int argc, char **argv) {
    const std::string folder = argc > 1 ? argv[1] : "tests/data/flow/frames/np1_p4";
    const graflow_frame_options options{0, 30000, 1500, 6, 8, 0};
    graflow_loaded *loaded;
    graflow_frame frame;
    graflow_error error;
    if (graflow_frame_read_files(&options, (folder + "/flow.oflow").c_str(), (folder + "/graph.bin").c_str(),
                                 (folder + "/adjacency.pkl").c_str(), (folder + "/mask.npy").c_str(),
                                 &loaded, &frame, &error) != GRAFLOW_OK) {
        std::fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    std::printf("%zu nodes and %zu edges on %zu pixels\n", frame.node_count, frame.edge_count,
                frame.masked_pixels);

    // A node's id counts masked pixels, in row-major order.
    std::vector<size_t> masked;
    for (size_t pixel = 0; pixel < frame.width * frame.height; pixel++) {
        if (frame.mask[pixel]) masked.push_back(pixel);
    }
    std::vector<float> motion(frame.flow.channels);
    for (size_t node = 0; node < frame.node_count && node < 3 && motion.size() >= 2; node++) {
        const size_t pixel = masked[frame.nodes[node]];
        const size_t x = pixel % frame.width, y = pixel / frame.width;
        bool valid = false;
        if (graflow_flow_pixel(&frame.flow, x, y, motion.data(), &valid, nullptr) == GRAFLOW_OK && valid) {
            std::printf("node %zu at (%zu, %zu) moves by (%.2f, %.2f)\n", node, x, y, motion[0], motion[1]);
        }
    }
    graflow_loaded_free(loaded);
}
