#include "snippet"

int main() {
    const float x[3 * 6] = {};
    const uint32_t edge_index[] = {0, 1, 1, 2};
    return classify(x, 3, edge_index, 2)->shape[0] != 3;
}
