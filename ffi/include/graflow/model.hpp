// Models and the sessions that run them.
#ifndef GRAFLOW_MODEL_HPP
#define GRAFLOW_MODEL_HPP

#include "tensor.hpp"

namespace graflow {

/// A checked model. Several sessions, on any threads, may share one.
class Model {
public:
    /// Views an image, which must outlive the model. `memory` needs GRAFLOW_MODEL_BYTES.
    static Result<Model> open(Bytes image, Memory memory = {}) {
        Model model;
        model.memory_ = std::move(memory);
        auto block = model.memory_.reserve(GRAFLOW_MODEL_BYTES);
        GRAFLOW_TRY(block);
        GRAFLOW_TRY(call(graflow_model_open, block->data(), block->size(), image.data(), image.size(), &model.model_));
        return model;
    }

#ifndef GRAFLOW_BARE_METAL
    /// Reads an image, or compiles a description or ONNX file: `load("gcn.onnx", {{"nodes", 5000}})`.
    static Result<Model> load(const char *path, std::initializer_list<graflow_dim_capacity> capacities = {}) {
        auto loaded = get<graflow_model *>(graflow_model_read_file, path, capacities.begin(), capacities.size(), nullptr, 0);
        GRAFLOW_TRY(loaded);
        Model model;
        model.owner_.reset(*loaded);
        model.model_ = *loaded;
        return model;
    }
#endif

    /// The memory that Session::start needs.
    size_t session_bytes(size_t workers = 1) const {
        const size_t arena = graflow_model_arena_bytes(model_, workers);
        return arena > SIZE_MAX - GRAFLOW_SESSION_BYTES ? SIZE_MAX : GRAFLOW_SESSION_BYTES + arena;
    }

    operator const graflow_model *() const { return model_; }

private:
    const graflow_model *model_ = nullptr;
    Memory memory_;
#ifndef GRAFLOW_BARE_METAL
    friend class Graph;
    Memory image_;
    Owned<graflow_model> owner_{nullptr, graflow_model_free};
#endif
};

/// A model with an arena. Running never allocates. One thread at a time may use it.
class Session {
public:
    using Kernels = Span<const graflow_kernel *const>;

    /// Starts with every built-in kernel. The model and the pool must outlive the session.
    static Result<Session> start(const Model &model, const graflow_pool *pool = nullptr, Memory memory = {}) {
        size_t count;
        const auto *kernels = graflow_builtin_kernels(&count);
        return start(model, Kernels(kernels, count), pool, std::move(memory));
    }

    /// Starts with these kernels, so that no others are linked.
    static Result<Session> start(const Model &model, Kernels kernels, const graflow_pool *pool, Memory memory) {
        Session session;
        session.memory_ = std::move(memory);
        session.model_ = model;
        session.pool_ = pool;
        auto block = session.memory_.reserve(model.session_bytes(pool ? pool->workers : 1));
        GRAFLOW_TRY(block);
        GRAFLOW_TRY(call(graflow_session_start, block->data(), GRAFLOW_SESSION_BYTES, model, kernels.data(),
                         kernels.size(), block->data() + GRAFLOW_SESSION_BYTES,
                         block->size() - GRAFLOW_SESSION_BYTES, &session.session_));
        return session;
    }

    /// Starts the model of a generated header: `Session::start(net_start, memory)`. Its outputs
    /// then go by number alone, as NET_OUTPUT_*.
    template <class Block>
    static Result<Session> start(graflow_status (*generated)(Block *, graflow_session **, graflow_error *), Block &memory) {
        Session session;
        GRAFLOW_TRY(call(generated, &memory, &session.session_));
        return session;
    }

    /// Runs one frame, reading the inputs where they are, and returns the first output.
    Result<Tensor> run(Span<const Tensor> inputs) {
        GRAFLOW_TRY(call(graflow_session_run, session_, pool_, inputs.data(), inputs.size()));
        return output(0);
    }
    Result<Tensor> run(std::initializer_list<Tensor> inputs) { return run(Span<const Tensor>(inputs.begin(), inputs.size())); }

    /// An output, valid until the next run.
    Result<Tensor> output(size_t index) const { return get<Tensor>(graflow_session_output, session_, index); }

    /// As output, by name.
    Result<Tensor> named(const char *name) const {
        auto index = get<size_t>(graflow_model_find, model_, GRAFLOW_PART_OUTPUT, name);
        GRAFLOW_TRY(index);
        return output(*index);
    }

    operator graflow_session *() const { return session_; }

private:
    graflow_session *session_ = nullptr;
    const graflow_model *model_ = nullptr;
    const graflow_pool *pool_ = nullptr;
    Memory memory_;
};

}  // namespace graflow

#endif
