// graflow.hpp: each system with memory of its own and of the caller's, errors, and DLPack.
#include <dlpack/dlpack.h>

#include <cmath>
#include <cstring>
#include <vector>

#include "ball.h"
#include "check.h"
#include "graflow.hpp"

#define FRAME "tests/data/flow/frames/np1_p4/"

using graflow::Memory;
using graflow::Session;
using graflow::Tensor;

static const float points[][3] = {{0.1f, 0.2f, 0.3f}, {0.9f, 0.9f, 0.9f}, {0.11f, 0.21f, 0.31f}};

static std::vector<float> scores_of(Session &session, const Tensor &x) {
    const auto scores = session.run({x})->as<float>().value();
    return {scores.begin(), scores.end()};
}

static void models() {
    const Tensor x(points[0], {3, 3});
    const graflow::Threads threads(2);
    auto model = graflow::Model::load("examples/ball/model.json", {{"points", 3}}).value();
    auto session = Session::start(model, threads).value();
    const auto scores = scores_of(session, x);
    CHECK(scores.size() == 6 && scores[1] > 0.5f && scores[3] < 0.5f);
    CHECK(session.named("scores")->data == session.output(0)->data);
    CHECK(session.named("absent").status() == GRAFLOW_ERROR_NOT_FOUND);
    CHECK(session.output(0)->as<int32_t>().status() == GRAFLOW_ERROR_INVALID);

    const float four[12] = {};
    const auto refused = session.run({Tensor(four, {4, 3})});
    CHECK(!refused && refused.error().needed == 4 && std::strstr(refused.message(), "points"));

    std::vector<unsigned char> block(model.session_bytes());
    CHECK(Session::start(model, nullptr, Memory(block.data(), block.size() - 1)).status() == GRAFLOW_ERROR_MEMORY);
    auto borrowing = Session::start(model, nullptr, Memory(block.data(), block.size())).value();
    CHECK(scores_of(borrowing, x) == scores);

    static ball_memory memory;
    auto built_in = Session::start(ball_start, memory).value();
    CHECK(scores_of(built_in, x) == scores);
    CHECK(graflow::Model::open({ball_image, 8}).status() == GRAFLOW_ERROR_TRUNCATED);
}

extern "C" const graflow_operator graflow_op_linear, graflow_op_relu;

static void graphs() {
    const float weight[] = {1, -1, 0, -1, 1, 0};
    auto graph = graflow::Graph::create({8, 32, 0, 1, 512}).value();
    const auto x = graph.add_input("x", {GRAFLOW_DTYPE_F32, 2, {*graph.add_dim("rows", 3), 3}}).value();
    auto fc = graph.add_operator("fc", graflow_op_linear, {x, *graph.add_constant("w", Tensor(weight, {2, 3}))});
    CHECK(graph.add_output("y", *graph.add_operator("relu", graflow_op_relu, {*fc})));
    const auto model = graph.compile().value();
    auto session = Session::start(model).value();
    CHECK(scores_of(session, Tensor(weight, {1, 3})) == std::vector<float>({2, 0}));
    CHECK(graph.add_operator("", graflow_op_relu, {}) && graph.compile().status() == GRAFLOW_ERROR_INVALID);
}

static void dlpack() {
    const Tensor x(points[0], {3, 3});
    graflow::DLPackView<DLTensor> view(x);
    const DLTensor &dl = view.tensor;
    CHECK(dl.data == points && dl.device.device_type == kDLCPU && dl.ndim == 2);
    CHECK(dl.dtype.code == kDLFloat && dl.dtype.bits == 32 && dl.strides[0] == 3 && dl.strides[1] == 1);

    DLTensor tail = dl;
    int64_t shape[] = {2, 3}, columns_first[] = {1, 2};
    tail.shape = shape;
    tail.byte_offset = sizeof points[0];
    const Tensor back = graflow::from_dlpack(tail).value();
    CHECK(back.data == points[1] && back.size() == 6 && back.dtype == GRAFLOW_DTYPE_F32);
    tail.strides = columns_first;
    CHECK(graflow::from_dlpack(tail).status() == GRAFLOW_ERROR_UNSUPPORTED);
    tail.strides = nullptr;
    tail.dtype = {kDLInt, 64, 1};
    CHECK(graflow::from_dlpack(tail)->dtype == GRAFLOW_DTYPE_I64);
    tail.dtype = {kDLBfloat, 16, 1};
    CHECK(graflow::from_dlpack(tail)->dtype == GRAFLOW_DTYPE_BF16);
    tail.dtype.lanes = 2;
    CHECK(!graflow::from_dlpack(tail));
    tail = dl;
    tail.device.device_type = kDLCUDA;
    CHECK(!graflow::from_dlpack(tail));
}

static void voxels() {
    graflow::Voxelizer voxelizer(0.5);
    const auto voxels = voxelizer.voxelize(Tensor(points[0], {3, 3})).value();
    CHECK(voxels.coords.shape[0] == 2 && voxels.coords.as<int32_t>().value()[5] == 1);
    CHECK(voxels.inverse_map[2] == 0 && voxels.unique_index[1] == 1);
    CHECK(voxelizer.voxelize(Tensor(points[0], {0, 3}))->unique_index.empty());
    unsigned char little[16];
    CHECK(graflow::Voxelizer(0.5, little).voxelize(Tensor(points[0], {3, 3})).status() == GRAFLOW_ERROR_MEMORY);
}

static void trees() {
    const auto tree = graflow::Tree::load("tests/data/tree/text/binary.txt").value();
    const auto info = tree.info().value();
    const std::vector<float> query(info.width, 1.0f);
    graflow::TreeSearch search(tree, 1000);
    graflow_tree_hit by_dot[3], by_callback[3];
    CHECK(search.by_dot(query, by_dot)->size() == 3);
    const auto sum = [&](graflow::Span<const uint32_t> nodes, graflow::Span<float> scores) {
        for (size_t i = 0; i < nodes.size(); i++) {
            scores[i] = 0;
            for (size_t k = 0; k < info.width; k++) scores[i] += info.embeddings[nodes[i] * info.width + k];
        }
    };
    CHECK(search.by(sum, by_callback)->size() == 3 && by_callback[0].id == by_dot[0].id);
    const auto scorer = graflow::Model::load("tests/data/tree/scorer.json", {{"batch", 1000}}).value();
    const float user[] = {0.2f, -1.2f, -0.2f, 0.0f};
    CHECK(search.by_model(*Session::start(scorer), {Tensor(user, {4})}, by_callback).value()[0].id == 11);
    std::vector<graflow_tree_step> path(info.layers);
    CHECK(tree.trace_back(by_dot[0].id, path).value()[0].id == by_dot[0].id);
}

static void frames() {
    const graflow_frame_options options = {1000, 300, 50, 6, 8, 0};
    const auto frame = graflow::load_frame(options, FRAME "flow.oflow", FRAME "graph.bin", FRAME "adjacency.pkl", FRAME "mask.npy").value();
    CHECK(frame.node_count > 0 && frame.nodes_mask[0] && !frame.nodes_mask[49]);
    CHECK(graflow::save(frame.flow, "target/c/wrapper.npz") && graflow::load_flow("target/c/wrapper.npz")->width == 22);
    CHECK(graflow::load_array(FRAME "expected.npz", "intrinsics")->size() == 4);
    CHECK(graflow::load_array(FRAME "expected.npz", "absent").status() == GRAFLOW_ERROR_NOT_FOUND);
    CHECK(graflow::FrameLoader(options).load({}, {}, {}, {}).status() == GRAFLOW_ERROR_TRUNCATED);
}

static void heterographs() {
    const auto graph = graflow::Heterograph::load("tests/data/hetero/files/tiny.bin").value();
    const auto whole = graph.columns().value();
    const uint32_t starts[] = {0, 1}, last = static_cast<uint32_t>(whole.size.edges - 1);
    const graflow_hetero_lists edges = {1, starts, &last}, nodes = {1, starts, whole.dst};
    const auto part = graph.derive(whole.size, {}, graflow_hetero_edge_subgraph, &edges, true, nullptr).value();
    CHECK(part.columns()->size.edges == 1 && part.columns()->dst[0] == whole.dst[last]);
    CHECK(graph.node_feature("absent").status() == GRAFLOW_ERROR_NOT_FOUND);

    size_t bytes;
    unsigned char *file = read_file("tests/data/hetero/files/tiny.bin", &bytes);
    auto opened = graflow::Heterograph::open({file, bytes}).value();
    const auto sample = [&] { return opened.derive(whole.size, {}, graflow_hetero_sample_neighbours, &nodes, -1, false, 0); };
    CHECK(!sample() && opened.index(GRAFLOW_HETERO_IN) && opened.index(GRAFLOW_HETERO_IN));
    CHECK(sample()->columns()->dst[0] == whole.dst[0]);
    free(file);
}

static void tracker_grows() {
    const size_t side = 40;
    const std::vector<uint16_t> near(side * side, 1000), far(side * side, 1010);
    const std::vector<float> still(2 * side * side);
    const auto flow = graflow::view_image(still.data(), side, side, 2).value();
    graflow::Tracker tracker(0, 1);
    tracker.options.graph.erosion = 1;
    const auto tracking = tracker.track(Tensor(near.data(), {side, side}), Tensor(far.data(), {side, side}), {100, 100, 20, 20}, flow).value();
    CHECK(tracking.graph.node_count > 10 && std::fabs(tracking.scene_flow[3 * (20 * side + 20) + 2] - 0.01f) < 1e-3f);
}

int main() {
    CHECK(graflow_version() == GRAFLOW_VERSION_MAJOR * 1000000 + GRAFLOW_VERSION_MINOR * 1000 + GRAFLOW_VERSION_PATCH);
    models();
    graphs();
    dlpack();
    voxels();
    trees();
    frames();
    heterographs();
    tracker_grows();
}
