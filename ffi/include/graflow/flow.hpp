// Flow fields, frames and tracking.
#ifndef GRAFLOW_FLOW_HPP
#define GRAFLOW_FLOW_HPP

#include "tensor.hpp"

namespace graflow {

/// Views the bytes of a flow file in place.
inline Result<graflow_image> view_flow(Bytes file) {
    return get<graflow_image>(graflow_flow_view, file.data(), file.size());
}

/// Views dense pixels: `view_image(rgb.data(), 640, 480, 3)`. Flow is two channels of float.
template <class T>
Result<graflow_image> view_image(const T *values, size_t width, size_t height, size_t channels,
                                 graflow_layout layout = GRAFLOW_LAYOUT_INTERLEAVED) {
    return get<graflow_image>(graflow_image_view, values, dtype_of<T>, width, height, channels, layout);
}

/// Loads frame after frame into one block of graflow_frame_bytes.
class FrameLoader {
public:
    explicit FrameLoader(const graflow_frame_options &options, Memory memory = {})
        : options_(options), memory_(std::move(memory)) {}

    /// Takes the bytes of the four files. The frame borrows them, and is valid until the next load.
    Result<graflow_frame> load(Bytes flow, Bytes graph, Bytes adjacency, Bytes mask) {
        auto block = memory_.reserve(graflow_frame_bytes(&options_));
        GRAFLOW_TRY(block);
        const graflow_frame_files files = {flow.data(),      flow.size(),      graph.data(), graph.size(),
                                           adjacency.data(), adjacency.size(), mask.data(),  mask.size()};
        return get<graflow_frame>(graflow_frame_load, &options_, &files, block->data(), block->size());
    }

private:
    graflow_frame_options options_;
    Memory memory_;
};

/// Tracks frame after frame in one block of graflow_track_bytes.
class Tracker {
public:
    graflow_track_options options = graflow_track_options_default();
    const graflow_pool *pool = nullptr;

    /// With memory of its own, the capacities are only a start, and grow when a frame needs more.
    explicit Tracker(size_t max_pixels = 0, size_t max_nodes = 1500, Memory memory = {})
        : max_pixels_(max_pixels), max_nodes_(max_nodes), memory_(std::move(memory)) {}

    /// The result is valid until the next call.
    Result<graflow_tracking> track(const graflow_frame_pair &pair) {
        const size_t pixels = pair.source.width * pair.source.height;
        if (!memory_.borrowed() && pixels > max_pixels_) max_pixels_ = pixels;
        for (;; max_nodes_ = 2 * max_nodes_ + 1) {
            auto block = memory_.reserve(graflow_track_bytes(max_pixels_, max_nodes_));
            GRAFLOW_TRY(block);
            auto result = get<graflow_tracking>(graflow_track, &pair, &options, max_pixels_, max_nodes_, pool,
                                                block->data(), block->size());
            if (result.status() != GRAFLOW_ERROR_CAPACITY || memory_.borrowed() || max_nodes_ >= pixels) return result;
        }
    }

    /// Takes two depth images in millimetres, each `[height, width]` of uint16_t, and the flow.
    Result<graflow_tracking> track(const Tensor &depth, const Tensor &target_depth,
                                   const graflow_intrinsics &intrinsics, const graflow_image &flow) {
        auto source = depth.as<uint16_t>(), target = target_depth.as<uint16_t>();
        GRAFLOW_TRY(source);
        GRAFLOW_TRY(target);
        if (depth.rank != 2 || target_depth.rank != 2 || depth.shape[0] != target_depth.shape[0] ||
            depth.shape[1] != target_depth.shape[1]) {
            return failure(GRAFLOW_ERROR_MISMATCH, "the depth images must have two axes and one size");
        }
        return track({{source->data(), nullptr, depth.shape[1], depth.shape[0], 1000, intrinsics}, target->data(), flow});
    }

private:
    size_t max_pixels_, max_nodes_;
    Memory memory_;
};

#ifndef GRAFLOW_BARE_METAL
/// Reads flow in any supported format.
inline Result<Loaded<graflow_image>> load_flow(const char *path) { return load<graflow_image>(graflow_flow_read_file, path); }

/// Writes flow in the format that the extension names.
inline Result<> save(const graflow_image &flow, const char *path) { return call(graflow_flow_write_file, &flow, path); }

/// Reads a frame's four files. The adjacency may be a pickle, which is never executed.
inline Result<Loaded<graflow_frame>> load_frame(const graflow_frame_options &options, const char *flow,
                                                const char *graph, const char *adjacency, const char *mask) {
    return load<graflow_frame>(graflow_frame_read_files, &options, flow, graph, adjacency, mask);
}

inline Result<Loaded<Tensor>> load_depth(const char *path) { return load_array(path, GRAFLOW_READ_DEPTH); }

inline Result<graflow_intrinsics> load_intrinsics(const char *path) {
    return get<graflow_intrinsics>(graflow_intrinsics_read_file, path);
}
#endif

}  // namespace graflow

#endif
