// The editable operator graph.
#ifndef GRAFLOW_GRAPH_HPP
#define GRAFLOW_GRAPH_HPP

#include "model.hpp"

namespace graflow {

/// A graph of operators. It converts to the handle that graflow_graph_* take, for other edits.
/// Declare a built-in operator as `extern "C" const graflow_operator graflow_op_relu;`.
class Graph {
public:
    /// An empty graph. `memory` needs graflow_graph_bytes.
    static Result<Graph> create(graflow_graph_capacity capacity, Memory memory = {}) {
        Graph graph;
        graph.memory_ = std::move(memory);
        auto block = graph.memory_.reserve(graflow_graph_bytes(capacity));
        GRAFLOW_TRY(block);
        GRAFLOW_TRY(call(graflow_graph_init, block->data(), block->size(), capacity, &graph.graph_));
        return graph;
    }

    Result<graflow_axis> add_dim(const char *name, size_t capacity) {
        return get<graflow_axis>(graflow_graph_add_dim, graph_, name, capacity);
    }

    /// Each of these gives the new node's first output.
    Result<graflow_port> add_input(const char *name, const graflow_type &type) {
        return add(graflow_graph_add_input, name, &type);
    }
    Result<graflow_port> add_constant(const char *name, const Tensor &tensor, bool trainable = false) {
        return add(graflow_graph_add_constant, name, &tensor, trainable);
    }
    Result<graflow_port> add_operator(const char *name, const graflow_operator &op, std::initializer_list<graflow_port> inputs,
                                      std::initializer_list<graflow_attribute> attributes = {}) {
        return add(graflow_graph_add_operator, name, &op, inputs.begin(), inputs.size(), attributes.begin(), attributes.size());
    }
    Result<graflow_port> add_output(const char *name, graflow_port from) { return add(graflow_graph_add_output, name, from); }

#ifndef GRAFLOW_BARE_METAL
    /// Compiles a model that owns its image. The room in `options` is only a start, and grows.
    Result<Model> compile(graflow_compile_options options = {}) {
        auto used = get<graflow_graph_capacity>(graflow_graph_used, graph_);
        GRAFLOW_TRY(used);
        Memory scratch, image;
        size_t bytes = 0;
        for (int tries = 0; bytes == 0; tries++) {
            options.values = 2 * options.values + used->ports + 64;
            options.constant_bytes = 2 * (options.constant_bytes + used->data_bytes) + 4096;
            GRAFLOW_TRY(scratch.reserve(graflow_compile_bytes(options.values, options.constant_bytes)));
            const auto sized = compile(options, scratch, {});
            if (sized.status() == GRAFLOW_ERROR_MEMORY) bytes = static_cast<size_t>(sized.error().needed);
            else if (sized.status() != GRAFLOW_ERROR_CAPACITY || tries == 8) return sized.error();
        }
        auto block = image.reserve(bytes);
        GRAFLOW_TRY(block);
        auto written = compile(options, scratch, *block);
        GRAFLOW_TRY(written);
        auto model = Model::open(*written);
        if (model) model->image_ = std::move(image);
        return model;
    }
#endif

    /// Compiles into the front of `image`, for Model::open. `scratch` needs graflow_compile_bytes.
    Result<Bytes> compile(const graflow_compile_options &options, Memory &scratch, Span<unsigned char> image) {
        auto block = scratch.reserve(graflow_compile_bytes(options.values, options.constant_bytes));
        GRAFLOW_TRY(block);
        auto bytes = get<size_t>(graflow_graph_compile, graph_, &options, block->data(), block->size(), image.data(), image.size());
        GRAFLOW_TRY(bytes);
        return Bytes(image.data(), *bytes);
    }

    operator graflow_graph *() const { return graph_; }

private:
    template <class Function, class... Arguments>
    Result<graflow_port> add(Function function, Arguments... arguments) {
        auto node = get<graflow_node>(function, graph_, arguments...);
        GRAFLOW_TRY(node);
        return graflow_port{*node, 0};
    }

    graflow_graph *graph_ = nullptr;
    Memory memory_;
};

}  // namespace graflow

#endif
