// Retrieval trees.
#ifndef GRAFLOW_TREE_HPP
#define GRAFLOW_TREE_HPP

#include "tensor.hpp"

namespace graflow {

/// A checked tree. Any number of threads may read it, each with its own TreeSearch.
class Tree {
public:
    /// Views an image, which must outlive the tree. `memory` needs GRAFLOW_TREE_BYTES.
    static Result<Tree> open(Bytes image, Memory memory = {}) {
        Tree tree;
        tree.memory_ = std::move(memory);
        auto block = tree.memory_.reserve(GRAFLOW_TREE_BYTES);
        GRAFLOW_TRY(block);
        GRAFLOW_TRY(call(graflow_tree_open, block->data(), block->size(), image.data(), image.size(), &tree.tree_));
        return tree;
    }

#ifndef GRAFLOW_BARE_METAL
    /// Reads a tree in any supported format.
    static Result<Tree> load(const char *path) {
        Tree tree;
        GRAFLOW_TRY(call(graflow_tree_read_file, path, &tree.tree_));
        tree.owner_.reset(tree.tree_);
        return tree;
    }
#endif

    Result<graflow_tree_info> info() const { return get<graflow_tree_info>(graflow_tree_describe, tree_); }

    /// Fills the front of `path` from a leaf up to the root, and returns that part.
    Result<Span<graflow_tree_step>> trace_back(uint64_t id, Span<graflow_tree_step> path) const {
        auto length = get<size_t>(graflow_tree_trace_back, tree_, id, path.data(), path.size());
        GRAFLOW_TRY(length);
        return Span<graflow_tree_step>(path.data(), *length);
    }

    operator graflow_tree *() const { return tree_; }

private:
    graflow_tree *tree_ = nullptr;
    Memory memory_;
#ifndef GRAFLOW_BARE_METAL
    Owned<graflow_tree> owner_{nullptr, graflow_tree_free};
#endif
};

/// Beam search of one width, in one block of graflow_tree_search_bytes. The tree must outlive it.
class TreeSearch {
public:
    using Hits = Span<graflow_tree_hit>;

    TreeSearch(const Tree &tree, uint32_t width, Memory memory = {})
        : tree_(tree), width_(width), memory_(std::move(memory)) {}

    /// Fills the front of `hits` with the best leaves by dot product, and returns that part.
    Result<Hits> by_dot(Span<const float> query, Hits hits) {
        auto block = scratch(hits.size());
        GRAFLOW_TRY(block);
        const graflow_tree_beam beam = {&width_, 1, hits.size(), nullptr, nullptr};
        GRAFLOW_TRY(call(graflow_tree_search_dot, tree_, &beam, query.data(), 1, query.size(), nullptr,
                         block->data(), block->size(), hits.data()));
        size_t count = 0;
        while (count < hits.size() && hits[count].node != GRAFLOW_TREE_NONE) count++;
        return Hits(hits.data(), count);
    }

    /// As by_dot, calling `score(Span<const uint32_t> nodes, Span<float> scores)` once a layer.
    /// It must not throw.
    template <class Scorer>
    Result<Hits> by(Scorer score, Hits hits) {
        auto block = scratch(hits.size());
        GRAFLOW_TRY(block);
        const graflow_tree_beam beam = {&width_, 1, hits.size(), nullptr, nullptr};
        const graflow_tree_scorer scorer = [](void *context, const uint32_t *nodes, size_t count, float *scores) noexcept {
            (*static_cast<Scorer *>(context))(Span<const uint32_t>(nodes, count), Span<float>(scores, count));
            return graflow_status{GRAFLOW_OK};
        };
        auto count = get<size_t>(graflow_tree_search, tree_, &beam, scorer, &score, nullptr, block->data(),
                                 block->size(), hits.data());
        GRAFLOW_TRY(count);
        return Hits(hits.data(), *count);
    }

    /// As by_dot, with a model as the scorer: see graflow_tree_search_model.
    Result<Hits> by_model(graflow_session *session, std::initializer_list<Tensor> query, Hits hits) {
        const graflow_tree_beam beam = {&width_, 1, hits.size(), nullptr, nullptr};
        auto bytes = get<size_t>(graflow_tree_search_model_bytes, tree_, &beam, session);
        GRAFLOW_TRY(bytes);
        auto block = memory_.reserve(*bytes);
        GRAFLOW_TRY(block);
        auto count = get<size_t>(graflow_tree_search_model, tree_, &beam, session, query.begin(), query.size(), nullptr,
                                 block->data(), block->size(), hits.data());
        GRAFLOW_TRY(count);
        return Hits(hits.data(), *count);
    }

private:
    Result<Span<unsigned char>> scratch(size_t top) {
        auto info = get<graflow_tree_info>(graflow_tree_describe, tree_);
        GRAFLOW_TRY(info);
        const uint64_t batch = uint64_t{width_} * info->fanout;
        return memory_.reserve(graflow_tree_search_bytes(batch < info->leaves ? static_cast<size_t>(batch) : info->leaves, top));
    }

    const graflow_tree *tree_;
    uint32_t width_;
    Memory memory_;
};

}  // namespace graflow

#endif
