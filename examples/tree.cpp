// Retrieves items from a tree in flash, with a small compiled network as the scorer and no heap.
//
// tree.prepare makes the two headers:
//   graflow convert binary.txt catalogue.h
//   graflow compile scorer.json --cap batch=16 -o ranker.gfm --header ranker.h
#include <array>
#include <cstdio>
#include <cstdlib>

#include "catalogue.h"
#include "graflow.h"
#include "ranker.h"

namespace {

graflow_error error;
ranker_memory model_memory;
std::array<unsigned char, GRAFLOW_TREE_BYTES> handle;
std::array<unsigned char, 2048> scratch;  // At least graflow_tree_search_model_bytes.

void check(graflow_status status) {
    if (status == GRAFLOW_OK) return;
    std::fprintf(stderr, "%s\n", error.message);
    std::exit(1);
}

}  // namespace

int main() {
    graflow_tree *tree;
    graflow_session *session;
    check(graflow_tree_open(handle.data(), handle.size(), catalogue_tree, sizeof catalogue_tree,
                            &tree, &error));
    check(ranker_start(&model_memory, &session, &error));

    // The user already owns item 4, so a filter keeps it out.
    uint32_t owned;
    check(graflow_tree_find_leaf(tree, 4, &owned, &error));
    const auto is_new = [](void *context, uint32_t node) {
        return node != *static_cast<uint32_t *>(context);
    };

    std::array<graflow_tree_hit, 3> hits;
    const std::array<uint32_t, 2> widths{4, 8};
    const graflow_tree_beam beam{widths.data(), widths.size(), hits.size(), is_new, &owned};
    const std::array<float, CATALOGUE_TREE_WIDTH> user{0.2f, -1.2f, -0.2f, 0.0f};
    const graflow_tensor query{user.data(), GRAFLOW_DTYPE_F32, 1, {user.size()}};

    size_t bytes, found;
    check(graflow_tree_search_model_bytes(tree, &beam, session, &bytes, &error));
    check(graflow_tree_search_model(tree, &beam, session, &query, 1, nullptr, scratch.data(),
                                    scratch.size(), hits.data(), &found, &error));
    std::printf("searched with %zu bytes of scratch\n", bytes);
    for (size_t i = 0; i < found; i++) {
        std::printf("item %llu  score %.3f\n", static_cast<unsigned long long>(hits[i].id),
                    hits[i].score);
    }
    return found == hits.size() && hits[0].id == 11 ? 0 : 1;
}
