// Spans, results and memory.
#ifndef GRAFLOW_BASE_HPP
#define GRAFLOW_BASE_HPP

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

#include "../graflow.h"

namespace graflow {

/// Elements that someone else owns: an array, a vector, a std::span, or a pointer and a count.
template <class T>
class Span {
public:
    constexpr Span() = default;
    constexpr Span(T *data, size_t size) : data_(data), size_(size) {}

    template <class Items, class Item = std::remove_pointer_t<decltype(std::data(std::declval<Items &>()))>,
              class = std::enable_if_t<std::is_convertible_v<Item (*)[], T (*)[]>>>
    constexpr Span(Items &&items) : Span(std::data(items), std::size(items)) {}

    constexpr T *data() const { return data_; }
    constexpr size_t size() const { return size_; }
    constexpr bool empty() const { return size_ == 0; }
    constexpr T *begin() const { return data_; }
    constexpr T *end() const { return data_ + size_; }
    constexpr T &operator[](size_t index) const { return data_[index]; }

private:
    T *data_ = nullptr;
    size_t size_ = 0;
};

using Bytes = Span<const unsigned char>;
using Error = graflow_error;

/// An error that starts in the wrapper itself.
inline Error failure(graflow_status status, const char *message) {
    Error error{};
    error.status = status;
    for (size_t at = 0; message[at] && at + 1 < sizeof error.message; at++) error.message[at] = message[at];
    return error;
}

struct Nothing {};

/// A value or an error. Test it before you use `*` or `->`, which stop the program on an error.
template <class T = Nothing>
class [[nodiscard]] Result {
public:
    Result(T value = T{}) : value_(std::move(value)) {}
    Result(const Error &error) : error_(error) {}

    explicit operator bool() const { return error_.status == GRAFLOW_OK; }
    const Error &error() const { return error_; }
    graflow_status status() const { return error_.status; }
    const char *message() const { return error_.message; }

    T &value() & {
        if (!*this) {
#ifndef GRAFLOW_BARE_METAL
            std::fprintf(stderr, "graflow: %s\n", message());
#endif
            std::abort();
        }
        return value_;
    }
    T value() && { return std::move(value()); }
    T &operator*() & { return value(); }
    T operator*() && { return std::move(value()); }
    T *operator->() { return &value(); }

private:
    T value_{};
    Error error_{};
};

/// Returns the error of a Result from the enclosing function, which returns any Result.
#define GRAFLOW_TRY(result)                                                      \
    do {                                                                         \
        if (auto &&graflow_tried = (result); !graflow_tried) return graflow_tried.error(); \
    } while (0)

/// Calls a C function, supplying its last argument: `call(graflow_flow_write_file, &flow, "a.flo")`.
template <class... Parameters, class... Arguments>
Result<> call(graflow_status (*function)(Parameters...), Arguments &&...arguments) {
    Error error;
    if (function(std::forward<Arguments>(arguments)..., &error) != GRAFLOW_OK) return error;
    return {};
}

/// As call, for a function whose last argument before the error is its result.
template <class T, class... Parameters, class... Arguments>
Result<T> get(graflow_status (*function)(Parameters...), Arguments &&...arguments) {
    T value{};
    GRAFLOW_TRY(call(function, std::forward<Arguments>(arguments)..., &value));
    return Result<T>(std::move(value));
}

/// A handle that a function frees.
template <class T>
using Owned = std::unique_ptr<T, void (*)(T *)>;

/// A block of the caller's, or on a host one that grows as needed and never shrinks.
class Memory {
public:
    Memory() = default;
    Memory(void *data, size_t bytes) : block_(static_cast<unsigned char *>(data), bytes), borrowed_(true) {}
    template <size_t N>
    Memory(unsigned char (&block)[N]) : Memory(block, N) {}

    bool borrowed() const { return borrowed_; }

    /// At least `bytes` bytes. Growing forgets what the block held.
    Result<Span<unsigned char>> reserve(size_t bytes) {
#ifndef GRAFLOW_BARE_METAL
        if (!borrowed_ && (!owned_ || bytes > block_.size())) {
            owned_.reset();
            owned_.reset(bytes <= PTRDIFF_MAX ? std::malloc(bytes ? bytes : 1) : nullptr);
            block_ = {static_cast<unsigned char *>(owned_.get()), owned_ ? bytes : 0};
        }
#endif
        if (bytes <= block_.size()) return block_;
        Error error = failure(GRAFLOW_ERROR_MEMORY, "memory: too small: see needed and available");
        error.needed = static_cast<int64_t>(bytes);
        error.available = static_cast<int64_t>(block_.size());
        return error;
    }

private:
    Span<unsigned char> block_;
    bool borrowed_ = false;
#ifndef GRAFLOW_BARE_METAL
    Owned<void> owned_{nullptr, std::free};
#endif
};

}  // namespace graflow

#endif
