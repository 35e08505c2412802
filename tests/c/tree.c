/* Retrieval trees through the C API. */
#include <string.h>

#include "check.h"
#include "small.h"

enum { ITEMS = 8, NODES = 15 };
static unsigned char memory[4096], scratch[16384];

/* Scores a node by its one float, and counts the calls. */
typedef struct {
    const float *embeddings;
    int calls;
} by_value;

static graflow_status score(void *context, const uint32_t *nodes, size_t count, float *scores) {
    by_value *scorer = (by_value *)context;
    for (size_t i = 0; i < count; i++) scores[i] = scorer->embeddings[nodes[i]];
    return ++scorer->calls > 3 ? 77 : GRAFLOW_OK;
}

static bool is_not(void *context, uint32_t node) { return node != *(uint32_t *)context; }

static void search(const graflow_tree *tree) {
    const uint32_t widths[] = {1};
    const float queries[] = {1, -1};
    uint32_t hidden;
    graflow_tree_beam beam = {widths, 1, 3, NULL, &hidden};
    graflow_tree_hit hits[6];
    graflow_tree_info info;
    size_t found, bytes = graflow_tree_search_bytes(2, 3);
    OK(graflow_tree_describe(tree, &info, &error));
    CHECK(info.nodes == NODES && info.layers == 4 && info.fanout == 2 && !info.heights);

    by_value scorer = {info.embeddings, 0};
    OK(graflow_tree_search(tree, &beam, score, &scorer, NULL, scratch, bytes, hits, &found, &error));
    CHECK(found == 2 && hits[0].id == 17 && hits[1].score == 6 && scorer.calls == 3);
    CHECK(graflow_tree_search(tree, &beam, score, &scorer, NULL, scratch, bytes, hits, &found, &error) ==
              GRAFLOW_ERROR_IO && error.needed == 77);
    CHECK(graflow_tree_search_dot(tree, &beam, queries, 2, 1, NULL, scratch, bytes - 1, hits,
                                  &error) == GRAFLOW_ERROR_MEMORY);

    OK(graflow_tree_find_leaf(tree, 17, &hidden, &error));
    beam.filter = is_not;
    OK(graflow_tree_search_dot(tree, &beam, queries, 2, 1, NULL, scratch, bytes, hits, &error));
    CHECK(hits[0].id == 16 && hits[1].node == GRAFLOW_TREE_NONE && hits[3].id == 10);
    CHECK(graflow_tree_search_dot(tree, &beam, queries, 2, 1, NULL, memory + 1024, bytes, hits,
                                  &error) == GRAFLOW_ERROR_OVERLAP);
}

static void build_save_and_open(void) {
    const uint64_t ids[ITEMS] = {13, 10, 17, 12, 15, 11, 16, 14};
    const float values[ITEMS] = {3, 0, 7, 2, 5, 1, 6, 4};
    const int64_t categories[ITEMS] = {0, 1};
    static uint64_t image[256];
    graflow_tree *tree;
    graflow_tree_info info;
    size_t bytes = graflow_tree_build_bytes(ITEMS, 1);
    size_t spare = graflow_tree_build_scratch_bytes(ITEMS, 1);
    CHECK(graflow_tree_build(memory + 1, bytes - 1, ids, ITEMS, values, 1, NULL, 0, NULL, scratch, spare,
                             &tree, &error) == GRAFLOW_ERROR_MEMORY && error.needed == (int64_t)bytes);
    OK(graflow_tree_build(memory, bytes, ids, ITEMS, values, 1, categories, 0, NULL, scratch, spare, &tree, &error));
    OK(graflow_tree_describe(tree, &info, &error));
    CHECK(info.ids[NODES - ITEMS] == 10);
    OK(graflow_tree_build(memory + 1, bytes, ids, ITEMS, values, 1, NULL, 0, NULL, scratch, spare, &tree,
                          &error));
    search(tree);

    OK(graflow_tree_describe(tree, &info, &error));
    OK(graflow_tree_write_image(tree, image, sizeof image, &bytes, &error));
    CHECK(bytes == info.image_bytes);
    OK(graflow_tree_open(memory, GRAFLOW_TREE_BYTES, image, info.image_bytes, &tree, &error));
    OK(graflow_tree_describe(tree, &info, &error));
    CHECK(info.ids == image + 8);
    image[9] ^= 1;
    CHECK(graflow_tree_open(memory, GRAFLOW_TREE_BYTES, image, info.image_bytes, &tree, &error) ==
              GRAFLOW_ERROR_INVALID && strstr(error.message, "checksum"));
    CHECK(graflow_tree_describe(tree, &info, &error) == GRAFLOW_ERROR_STALE);
}

static void from_rows(void) {
    const uint64_t ids[] = {7, 8, 9};
    const uint32_t parents[] = {2, 2, GRAFLOW_TREE_NONE};
    const float values[] = {1, 2, 3};
    float storage[3];
    graflow_tree *tree, *flash;
    unsigned char handle[GRAFLOW_TREE_BYTES];
    const uint64_t codes[] = {2, 1, 0};
    const uint32_t name_starts[] = {0, 1, 3, 3};
    graflow_tree_rows rows = {.count = 3, .ids = ids, .codes = codes, .branch = 2, .name_starts = name_starts, .names = "abc",
                              .embeddings = values, .width = 1};
    graflow_tree_node node;
    for (int by_parents = 0; by_parents < 2; by_parents++) {
        rows.parents = by_parents ? parents : NULL;
        OK(graflow_tree_from_rows(memory, graflow_tree_from_rows_bytes(&rows), &rows, scratch,
                                  graflow_tree_from_rows_scratch_bytes(3), &tree, &error));
        OK(graflow_tree_describe_node(tree, 1, &node, &error));
        CHECK(node.name.text[0] == (by_parents ? 'a' : 'b'));
    }
    OK(graflow_tree_replace_embeddings(tree, ids, 3, values, 1, storage, 3, scratch,
                                       graflow_tree_replace_embeddings_bytes(3), &error));
    CHECK(storage[0] == 3 && storage[2] == 2);
    CHECK(graflow_tree_replace_embeddings(tree, ids, 3, values, 1, storage, 3, scratch,
                                          sizeof scratch, &error) == GRAFLOW_ERROR_OVERLAP);

    OK(graflow_tree_open(handle, sizeof handle, small_tree, SMALL_TREE_BYTES, &flash, &error));
    const graflow_tree *trees[] = {tree, flash};
    const graflow_tree_feature record[] = {{4, 1}, {6, 2}};
    graflow_tree_feature copies[2 * SMALL_TREE_LAYERS];
    size_t count;
    OK(graflow_tree_sample_paths(trees, 2, 1, 2, 3, record, 2, copies, 10, &count, &error));
    CHECK(count == 2 && copies[1].value == 705 && copies[2].value == 195 && copies[3].slot == 2);
}

static void paddle(void) {
    const uint64_t ids[] = {96, 1000}, user = 55;
    const uint32_t negatives[] = {1, 2, 3};
    const graflow_tree_sampler sampler = {negatives, 3, 1, 0, 7};
    graflow_tree *tree;
    graflow_tree_step path[5];
    graflow_tree_range range;
    graflow_tree_node node;
    uint32_t nodes[2];
    uint64_t rows[11][3];
    size_t count;
    OK(graflow_tree_read_file("tests/data/tree/pb/full.pb", &tree, &error));
    CHECK(graflow_tree_trace_back(tree, 96, path, 4, &count, &error) == GRAFLOW_ERROR_CAPACITY);
    CHECK(graflow_tree_trace_back(tree, 1000, path, 5, &count, NULL) == GRAFLOW_ERROR_NOT_FOUND);
    OK(graflow_tree_trace_back(tree, 96, path, 5, &count, &error));
    CHECK(count == 5 && path[1].id == 329 && path[1].level == 4 && path[1].node == 14);
    OK(graflow_tree_ancestors(tree, ids, 2, 2, nodes, &error));
    CHECK(nodes[0] == 6 && nodes[1] == GRAFLOW_TREE_NONE);
    OK(graflow_tree_descendants(tree, 2, 3, &range, &error));
    CHECK(range.first == 11 && range.count == 4);
    OK(graflow_tree_find_code(tree, 30, nodes, &error));
    OK(graflow_tree_describe_node(tree, nodes[0], &node, &error));
    CHECK(node.parent == 14 && node.layer == 4 && node.children.count == 0);
    CHECK(node.name.bytes == 7 && memcmp(node.name.text, "item119", 7) == 0);

    CHECK(graflow_tree_sample_layers(tree, &sampler, ids, 1, &user, 1, NULL, 0, &count, &error) ==
              GRAFLOW_ERROR_CAPACITY && error.needed == 11);
    OK(graflow_tree_sample_layers(tree, &sampler, ids, 1, &user, 1, rows[0], 11, &count, &error));
    CHECK(count == 11 && rows[2][0] == 55 && rows[2][1] == 329 && rows[2][2] == 1);

    const char *text = "target/c/tree.txt";
    CHECK(graflow_tree_write_file(tree, text, GRAFLOW_TREE_DISCARD_NAMES, &error) != GRAFLOW_OK);
    CHECK(strstr(error.message, "lose the tree's probabilities;"));
    OK(graflow_tree_write_file(tree, text, GRAFLOW_TREE_DISCARD_NAMES | GRAFLOW_TREE_DISCARD_PROBABILITIES,
                          &error));
    OK(graflow_tree_draw(tree, "target/c/tree.dot", &error));
    graflow_tree_free(tree);
    OK(graflow_tree_read_file(text, &tree, &error));
    OK(graflow_tree_trace_back(tree, 96, path, 5, &count, &error));
    CHECK(path[1].id == 329);
    graflow_tree_free(tree);
}

int main(void) {
    build_save_and_open();
    from_rows();
    paddle();
    return 0;
}
