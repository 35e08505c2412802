/* Editing a graph from C99. */

#include <string.h>

#include "check.h"

static graflow_graph *graph;

static graflow_port port(graflow_node node, size_t number) {
    graflow_port result;
    result.node = node;
    result.port = number;
    return result;
}

static graflow_node add(const char *name, size_t data, size_t parameters) {
    graflow_node node;
    OK(graflow_graph_add_node(graph, name, data, parameters, 1, &node, &error));
    return node;
}

int main(void) {
    const graflow_graph_capacity capacity = {5, 16, 1, 0, 256};
    const size_t bytes = graflow_graph_bytes(capacity);
    unsigned char *memory = malloc(bytes + 1);
    graflow_node a, sum, weight, last, other, found, nodes[5];
    graflow_port ports[3], cut;
    graflow_node_info info;
    graflow_view view;
    graflow_graph_capacity used;
    const graflow_tensor scalar = {"x", GRAFLOW_DTYPE_U8, 0, {0}};
    size_t count;

    CHECK(graflow_graph_init(memory, bytes - 1, capacity, &graph, &error) == GRAFLOW_ERROR_MEMORY);
    CHECK(error.needed == (int64_t)bytes);
    OK(graflow_graph_init(memory + 1, bytes, capacity, &graph, &error));
    last = add("last", 1, 0), sum = add("sum", 2, 1), a = add("a", 1, 0), weight = add("w", 0, 0);

    /* Twin edges, of which one is then taken over. */
    ports[0] = ports[1] = port(a, 0);
    OK(graflow_graph_call(graph, sum, ports, 2, &error));
    OK(graflow_graph_connect(graph, port(weight, 0), port(sum, 2), &error));
    OK(graflow_graph_connect(graph, port(sum, 0), port(last, GRAFLOW_FIRST_FREE), &error));
    OK(graflow_graph_children(graph, a, nodes, 5, &count, &error));
    CHECK(count == 1 && nodes[0] == sum);
    OK(graflow_graph_connect(graph, port(weight, 0), port(sum, 1), &error));
    OK(graflow_graph_consumers(graph, port(a, 0), ports, 3, &count, &error));
    CHECK(count == 1 && ports[0].node == sum && ports[0].port == 0);
    OK(graflow_graph_disconnect(graph, port(sum, 1), &cut, &error));
    OK(graflow_graph_sources(graph, sum, ports, 3, &count, &error));
    CHECK(cut.node == weight && count == 3 && ports[1].node == 0 && ports[2].node == weight);
    OK(graflow_graph_describe(graph, sum, &info, &error));
    CHECK(!info.valid && info.free_data_inputs == 1 && info.connected_inputs == 2);

    CHECK(graflow_graph_connect(graph, port(last, 0), port(a, 0), &error) == GRAFLOW_ERROR_CYCLE);
    CHECK(!strcmp(error.message, "node \"a\": new edge: forms a cycle"));
    OK(graflow_graph_schedule(graph, 0, nodes, 5, &count, &error));
    CHECK(count == 4 && nodes[0] == a && nodes[1] == weight && nodes[2] == sum && nodes[3] == last);
    CHECK(graflow_graph_parents(graph, sum, nodes, 1, &count, &error) == GRAFLOW_ERROR_CAPACITY);
    CHECK(graflow_graph_parents(graph, sum, NULL, 0, &count, &error) && error.needed == 2);
    OK(graflow_graph_parents(graph, sum, nodes, 2, &count, &error));
    CHECK(count == 2 && nodes[1] == weight);
    CHECK(graflow_graph_parents(graph, sum, nodes, 2, (size_t *)(memory + (bytes - 64) / 8 * 8), &error) == GRAFLOW_ERROR_OVERLAP);

    OK(graflow_graph_add_view(graph, &view, &error));
    OK(graflow_graph_view_add(graph, view, sum, true, &error));
    OK(graflow_graph_view_add(graph, view, last, true, &error));
    OK(graflow_graph_connect_view(graph, port(a, 0), view, port(0, GRAFLOW_FIRST_FREE), &error));
    OK(graflow_graph_view_inputs(graph, view, ports, 3, &count, &error));
    CHECK(count == 2 && ports[1].node == sum && ports[1].port == 1);

    other = add("other", 1, 0);
    CHECK(graflow_graph_add_node(graph, "", 0, 0, 0, &found, &error) == GRAFLOW_ERROR_CAPACITY);
    OK(graflow_graph_replace(graph, &last, 1, &other, 1, &error));
    OK(graflow_graph_view_outputs(graph, view, ports, 3, &count, &error));
    CHECK(count == 1 && ports[0].node == other);
    CHECK(graflow_graph_rename(graph, last, "gone", &error) == GRAFLOW_ERROR_STALE);
    OK(graflow_graph_rename(graph, other, "end", &error));
    OK(graflow_graph_find(graph, "end", &found, &error));
    OK(graflow_graph_disconnect_child(graph, port(sum, 0), found, &cut, &error));
    CHECK(found == other && cut.node == other);

    OK(graflow_graph_reset(graph, sum, false, &error));
    OK(graflow_graph_nodes(graph, view, nodes, 5, &count, &error));
    CHECK(count == 1 && nodes[0] == other);
    OK(graflow_graph_views_of(graph, other, nodes, 5, &count, &error));
    CHECK(count == 1 && nodes[0] == view);
    OK(graflow_graph_view_remove(graph, view, other, false, &error));
    OK(graflow_graph_remove_view(graph, view, &error));
    OK(graflow_graph_views_of(graph, other, NULL, 0, &count, &error));
    OK(graflow_graph_remove_node(graph, a, &error));
    OK(graflow_graph_used(graph, &used, &error));
    CHECK(count == 0 && used.nodes == 3 && used.views == 0);
    OK(graflow_graph_set_constant(graph, port(other, 0), &scalar, &found, &error));
    OK(graflow_graph_parents(graph, other, nodes, 5, &count, &error));
    CHECK(count == 1 && nodes[0] == found);
    free(memory);
    return 0;
}
