#include "check.h"
#include "snippet"

int main(void) {
    graflow_frame_files files;
    graflow_frame frame;
    files.flow = read_file("flow.oflow", &files.flow_bytes);
    files.graph = read_file("graph.bin", &files.graph_bytes);
    files.adjacency = read_file("adjacency.npy", &files.adjacency_bytes);
    files.mask = read_file("mask.npy", &files.mask_bytes);
    OK(load(&files, &frame, &error));
    CHECK(frame.node_count == 24);
}
