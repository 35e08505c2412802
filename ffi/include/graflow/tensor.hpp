// Tensors, and passing them to and from DLPack with no copy.
#ifndef GRAFLOW_TENSOR_HPP
#define GRAFLOW_TENSOR_HPP

#include <cstring>

#include "base.hpp"

namespace graflow {

template <class T> inline constexpr graflow_dtype dtype_of = T::is_not_an_element_type;
template <> inline constexpr graflow_dtype dtype_of<float> = GRAFLOW_DTYPE_F32;
template <> inline constexpr graflow_dtype dtype_of<double> = GRAFLOW_DTYPE_F64;
template <> inline constexpr graflow_dtype dtype_of<bool> = GRAFLOW_DTYPE_BOOL;
template <> inline constexpr graflow_dtype dtype_of<uint8_t> = GRAFLOW_DTYPE_U8;
template <> inline constexpr graflow_dtype dtype_of<int8_t> = GRAFLOW_DTYPE_I8;
template <> inline constexpr graflow_dtype dtype_of<uint16_t> = GRAFLOW_DTYPE_U16;
template <> inline constexpr graflow_dtype dtype_of<int16_t> = GRAFLOW_DTYPE_I16;
template <> inline constexpr graflow_dtype dtype_of<uint32_t> = GRAFLOW_DTYPE_U32;
template <> inline constexpr graflow_dtype dtype_of<int32_t> = GRAFLOW_DTYPE_I32;
template <> inline constexpr graflow_dtype dtype_of<uint64_t> = GRAFLOW_DTYPE_U64;
template <> inline constexpr graflow_dtype dtype_of<int64_t> = GRAFLOW_DTYPE_I64;

namespace detail {

/// DLPack's type code and bits for each graflow_dtype.
inline constexpr uint8_t dlpack_types[][2] = {{2, 32}, {1, 32}, {0, 32}, {1, 8},  {0, 8},  {6, 8},  {1, 16},
                                              {0, 16}, {1, 64}, {0, 64}, {2, 16}, {4, 16}, {2, 64}, {5, 64}};
inline constexpr int dlpack_cpu = 1;

}  // namespace detail

/// A view of dense, row-major elements. It converts to and from graflow_tensor.
struct Tensor : graflow_tensor {
    Tensor() : graflow_tensor{} {}
    Tensor(const graflow_tensor &tensor) : graflow_tensor(tensor) {}

    /// `Tensor(points.data(), {count, 3})`
    template <class T>
    Tensor(const T *elements, std::initializer_list<size_t> lengths)
        : graflow_tensor{elements, dtype_of<T>, static_cast<uint32_t>(lengths.size()), {}} {
        for (size_t axis = 0; axis < rank && axis < GRAFLOW_MAX_RANK; axis++) shape[axis] = lengths.begin()[axis];
    }

    /// The number of elements.
    size_t size() const {
        size_t count = 1;
        for (size_t axis = 0; axis < rank && axis < GRAFLOW_MAX_RANK; axis++) count *= shape[axis];
        return count;
    }

    /// The elements, which must be of type T and aligned for it.
    template <class T>
    Result<Span<const T>> as() const {
        if (dtype != dtype_of<T>) return failure(GRAFLOW_ERROR_INVALID, "a tensor has another dtype");
        if (size() == 0) return Span<const T>();
        if (reinterpret_cast<uintptr_t>(data) % alignof(T)) return failure(GRAFLOW_ERROR_MISALIGNED, "a tensor is misaligned");
        return Span<const T>(static_cast<const T *>(data), size());
    }
};
static_assert(sizeof(Tensor) == sizeof(graflow_tensor), "arrays of either must be alike");

/// Views a DLTensor, which must be dense and on the CPU. Include dlpack.h yourself.
template <class DLTensor>
Result<Tensor> from_dlpack(const DLTensor &from) {
    const auto refuse = [](const char *why) { return failure(GRAFLOW_ERROR_UNSUPPORTED, why); };
    if (from.device.device_type != detail::dlpack_cpu) return refuse("a DLTensor must be on the CPU");
    if (from.ndim < 0 || from.ndim > GRAFLOW_MAX_RANK) return refuse("a DLTensor has too many axes");
    Tensor tensor;
    for (const auto &type : detail::dlpack_types) {
        if (type[0] == from.dtype.code && type[1] == from.dtype.bits && from.dtype.lanes == 1) break;
        if (++tensor.dtype == std::size(detail::dlpack_types)) return refuse("a DLTensor has an unknown dtype");
    }
    tensor.rank = static_cast<uint32_t>(from.ndim);
    uint64_t dense = 1;
    bool strided = false;
    for (int axis = from.ndim; axis-- > 0;) {
        const auto length = static_cast<uint64_t>(from.shape[axis]);
        if (length > PTRDIFF_MAX) return refuse("a DLTensor has an impossible length");
        strided |= from.strides && length > 1 && static_cast<uint64_t>(from.strides[axis]) != dense;
        tensor.shape[axis] = static_cast<size_t>(length);
        dense *= length;
    }
    if (strided && dense > 0) return refuse("a DLTensor must be contiguous and row-major");
    tensor.data = from.data ? static_cast<const char *>(from.data) + from.byte_offset : nullptr;
    return tensor;
}

/// A DLTensor that views a tensor, with the shape and strides that it points to. Do not write
/// through it. `DLPackView<DLTensor> view(output); consume(&view.tensor);`
template <class DLTensor>
class DLPackView {
public:
    DLTensor tensor{};

    /// `from` is a valid tensor, such as any that graflow gave.
    explicit DLPackView(const Tensor &from) {
        int64_t stride = 1;
        for (size_t axis = from.rank; axis-- > 0; stride *= shape_[axis]) {
            shape_[axis] = static_cast<int64_t>(from.shape[axis]);
            strides_[axis] = stride;
        }
        tensor.data = stride ? const_cast<void *>(from.data) : nullptr;
        tensor.device.device_type = static_cast<decltype(tensor.device.device_type)>(detail::dlpack_cpu);
        tensor.ndim = static_cast<int32_t>(from.rank);
        tensor.dtype = {detail::dlpack_types[from.dtype][0], detail::dlpack_types[from.dtype][1], 1};
        tensor.shape = shape_;
        tensor.strides = strides_;
    }
    DLPackView(const DLPackView &) = delete;
    DLPackView &operator=(const DLPackView &) = delete;

private:
    int64_t shape_[GRAFLOW_MAX_RANK] = {}, strides_[GRAFLOW_MAX_RANK] = {};
};

#ifndef GRAFLOW_BARE_METAL
/// A view of a file's contents that keeps them alive.
template <class View>
struct Loaded : View {
    Owned<graflow_loaded> owner{nullptr, graflow_loaded_free};
};

/// Calls a C function whose last arguments before the error are an owner and a view into it.
template <class View, class Function, class... Arguments>
Result<Loaded<View>> load(Function function, Arguments... arguments) {
    Loaded<View> view{};
    graflow_loaded *owner;
    GRAFLOW_TRY(call(function, arguments..., &owner, &view));
    view.owner.reset(owner);
    return view;
}

/// Reads the first array of a file, in one of the GRAFLOW_READ_* ways, or the one called `name`.
inline Result<Loaded<Tensor>> load_array(const char *path, graflow_reading how = GRAFLOW_READ_ARRAYS, const char *name = nullptr) {
    Loaded<Tensor> array;
    graflow_loaded *owner;
    auto count = get<size_t>(graflow_arrays_read_file, path, how, &owner);
    GRAFLOW_TRY(count);
    array.owner.reset(owner);
    for (size_t index = 0; index < *count; index++) {
        const char *own;
        GRAFLOW_TRY(call(graflow_arrays_get, owner, index, &own, &array));
        if (!name || std::strcmp(own, name) == 0) return array;
    }
    return failure(GRAFLOW_ERROR_NOT_FOUND, "the file has no such array");
}
inline Result<Loaded<Tensor>> load_array(const char *path, const char *name) { return load_array(path, GRAFLOW_READ_ARRAYS, name); }

/// Writes a tensor as .npy, .npz or .png.
inline Result<> save(const graflow_tensor &tensor, const char *path) { return call(graflow_tensor_write_file, &tensor, path); }
#endif

}  // namespace graflow

#endif
