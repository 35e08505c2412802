/* Heterographs through the C API, in static memory. */
#include <string.h>

#include "check.h"

#define IDS(found, ...) SAME(found, uint32_t, __VA_ARGS__)

/* Hands out memory at odd addresses. */
static void *take(size_t bytes) {
    static unsigned char pool[1 << 17];
    static size_t used = 1;
    CHECK(bytes <= sizeof pool - used);
    used += bytes;
    return pool + used - bytes;
}

static graflow_hetero_output room(size_t nodes, size_t edges) {
    graflow_hetero_output output = {{2, 2, 0, 0}, NULL, 0};
    output.room.nodes = nodes;
    output.room.edges = edges;
    output.memory_bytes = graflow_hetero_output_bytes(output.room);
    output.memory = take(output.memory_bytes);
    return output;
}

static graflow_hetero_columns view(const graflow_hetero *graph) {
    graflow_hetero_columns columns;
    OK(graflow_hetero_view(graph, &columns, &error));
    return columns;
}

/* Three users who follow each other and play two games. */
static graflow_hetero *build(void) {
    static const uint32_t nodes[] = {0, 3, 5}, src_types[] = {0, 0}, dst_types[] = {0, 1};
    static const uint32_t edges[] = {0, 3, 6}, src[] = {0, 1, 0, 0, 2, 2}, dst[] = {1, 2, 1, 1, 0, 1};
    static const uint8_t ages[] = {30, 40, 50};
    const char *types[] = {"user", "game"}, *relations[] = {"follows", "plays"};
    graflow_hetero_columns columns = {{2, 2, 5, 6}, nodes, src_types, dst_types, edges, src, dst, 0, 0, 0, 0};
    graflow_hetero_feature age = {{"age", 3}, false, 0, {ages, GRAFLOW_DTYPE_U8, 1, {3}}};
    graflow_hetero *graph;
    size_t bytes;
    uint32_t direction;
    OK(graflow_hetero_init(take(GRAFLOW_HETERO_BYTES), GRAFLOW_HETERO_BYTES, &columns, &graph, &error));
    CHECK(graflow_hetero_set_attributes(graph, types, relations, &age, 1, NULL, 0, &error) == GRAFLOW_ERROR_MEMORY);
    bytes = (size_t)error.needed;
    OK(graflow_hetero_set_attributes(graph, types, relations, &age, 1, take(bytes), bytes, &error));
    bytes = graflow_hetero_index_bytes(2, 6, 6);
    for (direction = 0; direction < 2; direction++) {
        OK(graflow_hetero_build_index(graph, direction, NULL, take(bytes), bytes, &error));
    }
    return graph;
}

static void adoption(const graflow_hetero *indexed) {
    const graflow_hetero_columns columns = view(indexed);
    graflow_hetero *graph;
    graflow_hetero_index index;
    graflow_hetero_adjacency csc;
    OK(graflow_hetero_view_index(indexed, GRAFLOW_HETERO_IN, &index, &error));
    OK(graflow_hetero_init(take(GRAFLOW_HETERO_BYTES), GRAFLOW_HETERO_BYTES, &columns, &graph, &error));
    CHECK(graflow_hetero_adopt_index(graph, GRAFLOW_HETERO_OUT, &index, &error) != GRAFLOW_OK);
    CHECK(graflow_hetero_view_adjacency(graph, 1, GRAFLOW_HETERO_OUT, &csc, &error) != GRAFLOW_OK);
    OK(graflow_hetero_adopt_index(graph, GRAFLOW_HETERO_IN, &index, &error));
    OK(graflow_hetero_view_adjacency(graph, 1, GRAFLOW_HETERO_IN, &csc, &error));
    CHECK(csc.edge_ids == index.edge_ids + 3);
    IDS(csc.edge_ids, 1, 0, 2);
}

static void queries(const graflow_hetero *graph) {
    const uint32_t zero = 0, one = 1;
    const int64_t ids[] = {-1, 2, 3};
    const float x[] = {1, 2, 4};
    float y[2], scores[] = {0, 5, 0};
    uint8_t found[3];
    uint32_t degrees[2];
    graflow_hetero_edge edges[2];
    graflow_hetero_adjacency csc;
    size_t count, bytes = graflow_hetero_is_multigraph_bytes(5);
    bool parallel;
    OK(graflow_hetero_has_nodes(graph, 0, ids, 3, found, &error));
    CHECK(!found[0] && found[1] && !found[2]);
    OK(graflow_hetero_degrees(graph, 1, GRAFLOW_HETERO_IN, degrees, 2, &error));
    IDS(degrees, 1, 2);
    OK(graflow_hetero_view_adjacency(graph, 1, GRAFLOW_HETERO_IN, &csc, &error));
    IDS(csc.edge_ids, 1, 0, 2);
    OK(graflow_hetero_edges_of(graph, 1, GRAFLOW_HETERO_IN, &one, 1, edges, 2, &count, &error));
    IDS(edges, 0, 1, 0, 2, 1, 2);
    CHECK(graflow_hetero_edges_between(graph, 0, &zero, &one, 1, true, edges, 1, &count, &error) == GRAFLOW_ERROR_CAPACITY);
    CHECK(error.needed == 2);
    OK(graflow_hetero_edges_between(graph, 0, &zero, &one, 1, true, edges, 2, &count, &error));
    IDS(edges, 0, 1, 0, 0, 1, 2);
    OK(graflow_hetero_find_edges(graph, 0, &one, 1, edges, &error));
    IDS(edges, 1, 2, 1);
    OK(graflow_hetero_is_multigraph(graph, take(bytes), bytes, &parallel, &error));
    CHECK(parallel);
    OK(graflow_hetero_edge_softmax(graph, 1, scores, 1, NULL, &error));
    OK(graflow_hetero_aggregate(graph, 1, GRAFLOW_REDUCE_SUM, x, 1, scores, 1, NULL, y, &error));
    CHECK(y[0] == 4 && y[1] == 2.5f);
    bytes = graflow_hetero_read_out_bytes(3);
    OK(graflow_hetero_read_out(view(graph).node_starts, 1, GRAFLOW_REDUCE_MAX, x, 1, NULL, take(bytes), bytes, y, &error));
    CHECK(y[0] == 4);
}

static void subgraphs(const graflow_hetero *graph) {
    const uint32_t starts[] = {0, 2, 3}, ids[] = {2, 0, 1}, plays = 1;
    const graflow_hetero_lists lists = {2, starts, ids};
    const graflow_hetero *pair[2];
    graflow_hetero_output output = room(3, 1), other = room(10, 12);
    graflow_hetero *part, *block;
    graflow_tensor ages;
    CHECK(graflow_hetero_node_subgraph(graph, &lists, false, NULL, &output, &part, &error) == GRAFLOW_ERROR_CAPACITY);
    output = room(3, (size_t)error.needed);
    output.memory_bytes--;
    CHECK(graflow_hetero_node_subgraph(graph, &lists, false, NULL, &output, &part, &error) == GRAFLOW_ERROR_MEMORY);
    output.memory_bytes++;
    OK(graflow_hetero_node_subgraph(graph, &lists, false, NULL, &output, &part, &error));
    IDS(view(part).edge_ids, 2, 0);
    OK(graflow_hetero_carry(part, &graph, 1, take(300), 300, &error));
    OK(graflow_hetero_find_feature(part, false, 0, "age", &ages, &error));
    CHECK(ages.shape[0] == 2 && memcmp(ages.data, "\62\36", 2) == 0);
    CHECK(graflow_hetero_to_homogeneous(part, &output, &block, &error) == GRAFLOW_ERROR_OVERLAP);
    output.room.edges = 1;
    CHECK(graflow_hetero_to_homogeneous(graph, &output, &block, &error) == GRAFLOW_ERROR_CAPACITY);
    CHECK(graflow_hetero_find_feature(part, false, 0, "age", &ages, &error) == GRAFLOW_ERROR_STALE);

    output = room(10, 12);
    OK(graflow_hetero_edge_subgraph(graph, &lists, false, NULL, &output, &part, &error));
    IDS(view(part).node_ids, 0, 1, 2, 0);
    OK(graflow_hetero_khop_subgraph(graph, &lists, 1, NULL, &output, &part, &error));
    IDS(view(part).node_ids, 0, 1, 2, 1);
    OK(graflow_hetero_sample_neighbours(graph, &lists, -1, false, 0, &output, &part, &error));
    OK(graflow_hetero_to_block(part, &lists, &other, &block, &error));
    IDS(view(block).node_starts, 0, 3, 4, 6, 7);
    OK(graflow_hetero_flatten(graph, &plays, 1, &output, &part, &error));
    IDS(view(part).node_types, 0, 0, 0, 1, 1);
    OK(graflow_hetero_to_homogeneous(graph, &output, &part, &error));
    IDS(view(part).dst, 1, 2, 1, 4, 3, 4);
    OK(graflow_hetero_add_self_loops(graph, 0, &output, &part, &error));
    IDS(view(part).src, 0, 1, 0, 0, 1, 2, 0);
    OK(graflow_hetero_reverse(graph, false, output.memory, output.memory_bytes, &part, &error));
    IDS(view(part).src_types, 0, 1);
    pair[0] = pair[1] = graph;
    OK(graflow_hetero_batch(pair, 2, &output, &part, &error));
    OK(graflow_hetero_carry(part, pair, 2, take(300), 300, &error));
    IDS(view(part).src, 0, 1, 0, 3, 4, 3);
}

static void files(const graflow_hetero *graph) {
    unsigned char *file = (unsigned char *)take(9000);
    graflow_hetero *loaded;
    graflow_hetero_feature feature, label;
    graflow_tensor arrays[3];
    const char *const wanted[] = {"absent", "plays/dst"};
    graflow_loaded *inputs;
    graflow_name name;
    size_t len, bytes, count;
    uint32_t version;
    OK(graflow_hetero_feature_at(graph, 0, &feature, &error));
    OK(graflow_dgl_write(&graph, 1, &feature, 1, GRAFLOW_DGL_CSC, file, 9000, &len, &error));
    OK(graflow_dgl_inspect(file, len, &version, &count, &error));
    OK(graflow_dgl_label(file, len, 0, &label, &error));
    CHECK(version == 2 && count == 1 && label.name.bytes == 3);
    OK(graflow_dgl_matrix(file, len, 0, 1, GRAFLOW_DGL_CSC, arrays, &error));
    CHECK(arrays[0].shape[0] == 3 && arrays[0].dtype == GRAFLOW_DTYPE_I64);
    OK(graflow_dgl_feature(file, len, 0, false, 0, "age", arrays, &error));
    CHECK(*(const uint8_t *)arrays[0].data == 30);
    CHECK(graflow_dgl_load_bytes(file, len - 1, 0, &bytes, &error) != GRAFLOW_OK);
    OK(graflow_dgl_load_bytes(file, len, 0, &bytes, &error));
    OK(graflow_dgl_load(file, len, 0, take(bytes), bytes, &loaded, &error));
    IDS(view(loaded).dst, 1, 2, 1, 1, 0, 1);
    OK(graflow_hetero_name(loaded, true, 1, &name, &error));
    OK(graflow_hetero_find_name(loaded, false, "game", &count, &error));
    CHECK(count == 1 && name.bytes == 5 && memcmp(name.text, "plays", 5) == 0);
    OK(graflow_dgl_write_stream(graph, file, 9000, &len, &error));
    OK(graflow_dgl_load(file, len, 0, take(bytes), bytes, &loaded, &error));
    IDS(view(loaded).node_starts, 0, 3, 5);

    CHECK(graflow_hetero_write_file(graph, "target/c/users.csv", false, &error) == GRAFLOW_ERROR_INVALID);
    OK(graflow_hetero_write_file(graph, "target/c/users.npz", false, &error));
    OK(graflow_hetero_read_file("target/c/users.npz", 0, &loaded, &error));
    adoption(loaded);
    queries(loaded);
    OK(graflow_hetero_draw(loaded, "target/c/users.dot", false, &error));
    OK(graflow_hetero_model_inputs(loaded, wanted, 2, &inputs, &count, &error));
    OK(graflow_arrays_get(inputs, 0, NULL, arrays, &error));
    CHECK(count == 1);
    IDS(arrays[0].data, 1, 0, 1);
    graflow_loaded_free(inputs);
    graflow_hetero_free(loaded);
}

int main(void) {
    const graflow_hetero *graph = build();
    queries(graph);
    subgraphs(graph);
    files(graph);
    return 0;
}
