// Labels every point of a LiDAR sweep with a sparse U-Net, sweep after sweep, in one static arena.
//
// sweeps.prepare compiles sweeps.json into sweeps.h. `tests/c/run sweeps` builds and runs this.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "sweeps.h"

namespace {

struct Point {
    float x, y, z, intensity;
};

constexpr size_t kClasses = 3;

// All the memory there is. Voxels, kernel maps and features live in the arena.
sweeps_memory memory;
Point sweep[SWEEPS_CAPACITY_POINTS];

// Stands in for the sensor: the recorded sweep, seen from a vehicle that has turned and moved on.
size_t next_sweep(const graflow_tensor &recorded, int number) {
    const size_t count = std::min<size_t>(recorded.shape[0], SWEEPS_CAPACITY_POINTS) / (1 + number % 3);
    const float cos = std::cos(0.3f * number), sin = std::sin(0.3f * number);
    std::memcpy(sweep, recorded.data, count * sizeof(Point));
    std::for_each(sweep, sweep + count, [=](Point &p) {
        p = {cos * p.x - sin * p.y - 0.4f * number, sin * p.x + cos * p.y, p.z, p.intensity};
    });
    return count;
}

graflow_status label(graflow_session *session, size_t count, graflow_error *error) {
    const graflow_tensor points{sweep, GRAFLOW_DTYPE_F32, 2, {count, 4}};
    graflow_tensor scores;
    graflow_status status = graflow_session_run(session, nullptr, &points, 1, error);
    if (status == GRAFLOW_OK) status = graflow_session_output(session, SWEEPS_OUTPUT_SCORES, &scores, error);
    if (status != GRAFLOW_OK) return status;

    size_t totals[kClasses] = {};
    for (size_t point = 0; point < count; ++point) {
        const float *row = static_cast<const float *>(scores.data) + point * kClasses;
        ++totals[std::max_element(row, row + kClasses) - row];
    }
    std::printf("%4zu points: %4zu, %4zu and %4zu by class\n", count, totals[0], totals[1], totals[2]);
    return GRAFLOW_OK;
}

}  // namespace

int main() {
    graflow_error error;
    graflow_loaded *cloud;
    graflow_tensor recorded;
    graflow_session *session;
    graflow_status status = graflow_cloud_read_file("tests/data/sparse/sweep/points.bin", 4, &cloud, &recorded, &error);
    if (status == GRAFLOW_OK) status = sweeps_start(&memory, &session, &error);
    std::printf("arena: %u bytes for up to %u points\n", SWEEPS_ARENA_BYTES, SWEEPS_CAPACITY_POINTS);

    for (int number = 0; number < 5 && status == GRAFLOW_OK; ++number) {
        status = label(session, next_sweep(recorded, number), &error);
    }
    if (status != GRAFLOW_OK) std::fprintf(stderr, "%s\n", error.message);
    graflow_loaded_free(cloud);
    return status != GRAFLOW_OK;
}
