// Applies an MPI operation to packed elements.
#pragma once

#include "engine/datatype.hpp"
#include "engine/kernels.hpp"

namespace tutti::engine {

/// Work that takes several passes goes in batches that stay in the first-level cache.
inline constexpr Bytes batch_bytes = Bytes{16} << 10;

class Reducer {
 public:
  void prepare(MPI_Op op, MPI_Datatype type) {
    // Only predefined operations and types have kernels, and their handles never change their meaning.
    if (op == op_ && type == type_.handle && kernel_ != nullptr) return;
    op_ = op;
    type_ = Datatype(type);
    kernel_ = find_kernel(op, tutti_host_number_of(type), type_.size);
  }
  /// target = left (op) right. The target may be either operand.
  void combine(std::byte* target, const std::byte* left, const std::byte* right, Bytes size) const {
    kernel_ != nullptr ? kernel_(target, left, right, size) : combine_by_host(target, left, right, size);
  }

 private:
  void combine_by_host(std::byte* target, const std::byte* left, const std::byte* right, Bytes size) const;
  void combine_dense(std::byte* target, const std::byte* left, const std::byte* right, Bytes size) const;
  void combine_by_user(std::byte* target, const std::byte* left, const std::byte* right, Bytes size) const;
  void combine_unpacked(std::byte* target, const std::byte* left, const std::byte* right, Bytes size) const;

  MPI_Op op_{};
  Datatype type_{};
  Kernel kernel_ = nullptr;
};

}  // namespace tutti::engine
