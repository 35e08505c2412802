// Tracking from C++: no allocation in any frame, and the steps give what the one call gives.
#include <cmath>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include "allocations.h"
#include "check.h"

constexpr size_t PIXELS = 96 * 64, NODES = 300;
static uint16_t depth[PIXELS];
static float flow[2 * PIXELS];

// A wall one metre away that slides by `shift` pixels of a centimetre each.
static graflow_frame_pair wall(size_t width, size_t height, float shift) {
    for (size_t i = 0; i < width * height; ++i) depth[i] = 1000, flow[2 * i] = shift, flow[2 * i + 1] = 0;
    graflow_frame_pair pair{{depth, nullptr, width, height, 1000, {100, 100, 20, 20}}, depth, {}};
    OK(graflow_image_view(flow, GRAFLOW_DTYPE_F32, width, height, 2, GRAFLOW_LAYOUT_INTERLEAVED, &pair.flow, &error));
    return pair;
}

static void check_steps(const graflow_frame_pair &pair, const graflow_track_options &options,
                        const graflow_tracking &whole) {
    std::vector<char> memory(graflow_deform_graph_bytes(PIXELS, NODES));
    const graflow_solve_capacity room{NODES, 8 * NODES, 10 * NODES, PIXELS, 4};
    std::vector<char> scratch(graflow_deform_solve_bytes(room) + graflow_matches_find_bytes(PIXELS, NODES));
    static uint32_t edges[16 * NODES];
    static graflow_match matches[PIXELS];
    static graflow_motion motions[NODES];
    static uint8_t matched[NODES];
    static float moved[3 * PIXELS], weights[4 * PIXELS];
    const size_t before = allocations;

    graflow_deform_graph graph;
    OK(graflow_deform_graph_build(&pair.source, &options.graph, PIXELS, NODES, nullptr, memory.data(), memory.size(), &graph, &error));
    graflow_deform_problem problem{graph.nodes, graph.node_count, edges, nullptr, 0, matches, 0, graph.skin, pair.source.intrinsics};
    OK(graflow_deform_graph_edges(&graph, edges, 8 * NODES, &problem.edge_count, &error));
    OK(graflow_matches_find(&pair, &graph.skin, graph.node_count, 0.05f, 64, nullptr, scratch.data(), scratch.size(), matches, PIXELS, &problem.match_count, &error));
    graflow_fit fit;
    OK(graflow_deform_solve(&problem, &options.solve, room, nullptr, scratch.data(), scratch.size(), motions, matched, &fit, &error));
    CHECK(std::memcmp(motions, whole.motions, graph.node_count * sizeof *motions) == 0);

    const graflow_solve_options published = graflow_solve_options_neural_tracking();
    problem.skin.weights = weights;
    OK(graflow_skin_softmax(&problem.skin, graph.nodes, graph.node_count, 0.075f, nullptr, weights, &error));
    OK(graflow_deform_solve(&problem, &published, room, nullptr, scratch.data(), scratch.size(), motions, matched, &fit, &error));
    OK(graflow_skin_warp(&problem.skin, graph.nodes, motions, graph.node_count, nullptr, scratch.data(), graflow_skin_warp_bytes(NODES), moved, &error));
    for (size_t i = 0; i < 3 * graph.skin.count; ++i)
        CHECK(std::fabs(moved[i] - graph.skin.points[i] - whole.scene_flow[i]) < 1e-4f);
    CHECK(allocations == before);
}

static void check_files(const graflow_frame_pair &pair, const graflow_tracking &tracking) {
    char name[] = "/tmp/graflow-XXXXXX";
    CHECK(mkdtemp(name));
    const std::string nodes_file = std::string(name) + "/graph_nodes.bin";
    const std::string copy_file = std::string(name) + "/other_graph_nodes.bin";
    // The control: a call that does allocate, inside the library, is counted.
    const size_t before = allocations;
    OK(graflow_tracking_write_files(&tracking, &pair, name, &error));
    CHECK(allocations > before);

    graflow_loaded *loaded;
    graflow_tensor tensor;
    OK(graflow_deform_read_file(nodes_file.c_str(), &loaded, &tensor, &error));
    CHECK(tensor.shape[0] == tracking.graph.node_count);
    CHECK(std::memcmp(tensor.data, tracking.graph.nodes, 12 * tensor.shape[0]) == 0);
    OK(graflow_deform_write_file(&tensor, copy_file.c_str(), &error));
    CHECK(std::filesystem::file_size(copy_file) == std::filesystem::file_size(nodes_file));
    graflow_loaded_free(loaded);
    std::filesystem::remove_all(name);
}

int main() {
    std::vector<char> memory(graflow_track_bytes(PIXELS, NODES));
    graflow_track_options options = graflow_track_options_default();
    options.graph.erosion = 1;
    graflow_frame_pair pair;
    graflow_tracking tracking;
    auto track = [&](size_t nodes, size_t bytes) {
        return graflow_track(&pair, &options, PIXELS, nodes, nullptr, memory.data(), bytes, &tracking, &error);
    };

    const size_t sizes[][2] = {{96, 64}, {20, 30}, {0, 0}, {64, 96}, {41, 23}}, before = allocations;
    float shift = 0;
    for (const auto &[width, height] : sizes) {
        pair = wall(width, height, shift += 0.7f);
        OK(track(NODES, memory.size()));
        CHECK(tracking.tracked_pixels == width * height && tracking.fit.unmatched_clusters == 0);
        for (size_t i = 0; i < width * height; ++i) CHECK(std::fabs(tracking.scene_flow[3 * i] - shift / 100) < 1e-4f);
    }
    CHECK(track(NODES, memory.size() - 1) == GRAFLOW_ERROR_MEMORY);
    CHECK(track(3, memory.size()) == GRAFLOW_ERROR_CAPACITY);
    OK(track(static_cast<size_t>(error.needed), memory.size()));
    CHECK(allocations == before);

    // The control: an allocation inside the library is counted.
    graflow_pool_free(graflow_pool_new(1));
    CHECK(allocations > before);

    check_steps(pair, options, tracking);
    check_files(pair, tracking);
    pair.source.width = 40;
    CHECK(track(NODES, memory.size()) == GRAFLOW_ERROR_MISMATCH && std::strstr(error.message, "width of the flow"));
}
