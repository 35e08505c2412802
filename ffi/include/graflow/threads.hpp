// Worker threads for hosts that have no pool of their own.
#ifndef GRAFLOW_THREADS_HPP
#define GRAFLOW_THREADS_HPP
#ifndef GRAFLOW_BARE_METAL

#include "base.hpp"

namespace graflow {

/// Converts to the `const graflow_pool *` that heavy calls take.
class Threads {
public:
    /// `workers` counts the calling thread. 0 is one for each core.
    explicit Threads(size_t workers = 0, graflow_simd simd = GRAFLOW_SIMD_WIDEST)
        : pool_(graflow_pool_new(workers), graflow_pool_free) {
        pool_->simd = simd;
    }

    operator const graflow_pool *() const { return pool_.get(); }

private:
    Owned<graflow_pool> pool_;
};

}  // namespace graflow

#endif
#endif
