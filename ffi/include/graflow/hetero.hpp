// Heterographs. Graph networks run as models.
#ifndef GRAFLOW_HETERO_HPP
#define GRAFLOW_HETERO_HPP

#include "tensor.hpp"

namespace graflow {

/// A graph with its names and features. It converts to the handle that graflow_hetero_* take.
class Heterograph {
public:
    /// Loads one graph from the bytes of a DGL file, in which its features stay.
    static Result<Heterograph> open(Bytes file, size_t index = 0, Memory memory = {}) {
        Heterograph graph;
        graph.memory_ = std::move(memory);
        auto bytes = get<size_t>(graflow_dgl_load_bytes, file.data(), file.size(), index);
        GRAFLOW_TRY(bytes);
        auto block = graph.memory_.reserve(*bytes);
        GRAFLOW_TRY(block);
        GRAFLOW_TRY(call(graflow_dgl_load, file.data(), file.size(), index, block->data(), block->size(), &graph.graph_));
        return graph;
    }

#ifndef GRAFLOW_BARE_METAL
    /// Reads a DGL file or an edge list, and builds its indices.
    static Result<Heterograph> load(const char *path, size_t index = 0) {
        Heterograph graph;
        GRAFLOW_TRY(call(graflow_hetero_read_file, path, index, &graph.graph_));
        graph.owner_.reset(graph.graph_);
        return graph;
    }
#endif

    /// Builds the index of GRAFLOW_HETERO_IN or _OUT edges, which most operations need, if it is absent.
    Result<> index(graflow_direction direction, Memory memory = {}, const graflow_pool *pool = nullptr) {
        if (get<graflow_hetero_index>(graflow_hetero_view_index, graph_, direction)) return {};
        auto sized = call(graflow_hetero_build_index, graph_, direction, pool, nullptr, 0);
        if (sized.status() != GRAFLOW_ERROR_MEMORY) return sized;
        indices_[direction] = std::move(memory);
        auto block = indices_[direction].reserve(static_cast<size_t>(sized.error().needed));
        GRAFLOW_TRY(block);
        return call(graflow_hetero_build_index, graph_, direction, pool, block->data(), block->size());
    }

    /// The counts and the edges.
    Result<graflow_hetero_columns> columns() const { return get<graflow_hetero_columns>(graflow_hetero_view, graph_); }

    Result<Tensor> node_feature(const char *name, size_t type = 0) const {
        return get<Tensor>(graflow_hetero_find_feature, graph_, false, type, name);
    }

    Result<Tensor> edge_feature(const char *name, size_t relation = 0) const {
        return get<Tensor>(graflow_hetero_find_feature, graph_, true, relation, name);
    }

    /// Runs any C function that makes a graph from this one, in room for `room`'s nodes and edges:
    /// `derive(room, {}, graflow_hetero_khop_subgraph, &seeds, 2, pool)`.
    template <class Function, class... Arguments>
    Result<Heterograph> derive(graflow_hetero_size room, Memory memory, Function function, Arguments... arguments) const {
        Heterograph made;
        made.memory_ = std::move(memory);
        auto block = made.memory_.reserve(graflow_hetero_output_bytes(room));
        GRAFLOW_TRY(block);
        const graflow_hetero_output output = {room, block->data(), block->size()};
        GRAFLOW_TRY(call(function, graph_, arguments..., &output, &made.graph_));
        return made;
    }

    operator graflow_hetero *() const { return graph_; }

private:
    graflow_hetero *graph_ = nullptr;
    Memory memory_, indices_[2];
#ifndef GRAFLOW_BARE_METAL
    Owned<graflow_hetero> owner_{nullptr, graflow_hetero_free};
#endif
};

}  // namespace graflow

#endif
