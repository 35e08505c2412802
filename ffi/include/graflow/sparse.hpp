// Point clouds and voxels. Sparse networks run as models.
#ifndef GRAFLOW_SPARSE_HPP
#define GRAFLOW_SPARSE_HPP

#include "tensor.hpp"

namespace graflow {

/// The voxels of a cloud, in the order in which points first reach them.
struct Voxels {
    /// `[voxels, 4]`: the batch, which is 0, and the cell.
    Tensor coords;
    /// The first point of each voxel.
    Span<const uint32_t> unique_index;
    /// The voxel of each point.
    Span<const uint32_t> inverse_map;
};

/// Voxelises sweep after sweep of 3-D points in one block.
class Voxelizer {
public:
    explicit Voxelizer(double size, Memory memory = {}) : memory_(std::move(memory)) {
        grid_.axes = 3;
        for (double &side : grid_.size) side = size;
    }

    /// The memory for up to `points` points.
    static size_t bytes(size_t points) {
        const size_t scratch = graflow_sparse_voxelize_bytes(points);
        return scratch > SIZE_MAX / 2 || points > SIZE_MAX / 64 ? SIZE_MAX : scratch + 24 * points + 3;
    }

    /// `points` has a row for each point, x, y and z first. The result is valid until the next call.
    Result<Voxels> voxelize(const Tensor &points) {
        const size_t count = points.shape[0];
        auto block = memory_.reserve(bytes(count));
        GRAFLOW_TRY(block);
        auto *unique = reinterpret_cast<uint32_t *>(block->data() + (0 - reinterpret_cast<uintptr_t>(block->data())) % 4);
        uint32_t *inverse = unique + count;
        auto *coords = reinterpret_cast<int32_t *>(inverse + count);
        auto voxels = get<size_t>(graflow_sparse_voxelize, &grid_, &points, nullptr, nullptr, coords + 4 * count,
                                  graflow_sparse_voxelize_bytes(count), coords, count, unique, inverse);
        GRAFLOW_TRY(voxels);
        return Voxels{Tensor(coords, {*voxels, 4}), {unique, *voxels}, {inverse, count}};
    }

private:
    graflow_sparse_grid grid_{};
    Memory memory_;
};

#ifndef GRAFLOW_BARE_METAL
/// A cloud's points, a row each.
using Cloud = Loaded<Tensor>;

/// Reads a .bin, .ply or .npy cloud. `columns` is as graflow_cloud_read_file takes it.
inline Result<Cloud> load_cloud(const char *path, size_t columns = 0) {
    return load<Tensor>(graflow_cloud_read_file, path, columns);
}
#endif

}  // namespace graflow

#endif
