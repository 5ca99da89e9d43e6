// Sum, product, minimum and maximum of plain numbers.
//
// Open MPI's own saturate 8- and 16-bit sums in their vector code, compare MPI_OFFSET and MPI_UNSIGNED_LONG
// with the wrong sign, and take longer to dispatch than a small call takes to reduce.
#pragma once

#include <cstddef>

#include "coll_base/collective.hpp"
#include "host/host.h"

namespace tutti::engine {

/// target = left (op) right. The target may be either operand.
using Kernel = void (*)(std::byte* target, const std::byte* left, const std::byte* right, Bytes size);

/// Null for other operations and types.
Kernel find_kernel(MPI_Op op, tutti_host_number number, Bytes element_size);

}  // namespace tutti::engine
