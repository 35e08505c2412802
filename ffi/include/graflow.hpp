// graflow for C++17: inline wrappers over graflow.h that need neither exceptions nor RTTI.
//
// Whatever needs memory takes a graflow::Memory. Give it a block of your own and nothing ever
// allocates. On a host, leave it out and the object sizes and owns its memory. The rules in
// graflow.h on borrowing and threads hold here too. graflow::call reaches every other C function.
#ifndef GRAFLOW_HPP
#define GRAFLOW_HPP

#include "graflow/base.hpp"
#include "graflow/flow.hpp"
#include "graflow/graph.hpp"
#include "graflow/hetero.hpp"
#include "graflow/model.hpp"
#include "graflow/sparse.hpp"
#include "graflow/tensor.hpp"
#include "graflow/threads.hpp"
#include "graflow/tree.hpp"

#endif
