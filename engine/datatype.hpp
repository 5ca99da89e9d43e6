// Conversion between a user's elements and packed bytes.
#pragma once

#include "engine/support.hpp"
#include "host/host.h"

namespace tutti::engine {

struct Datatype : tutti_host_type {
  Datatype() = default;
  explicit Datatype(MPI_Datatype type) : handle(type) { tutti_host_describe_type(type, this); }

  /// Whether so many elements are their own packed form, starting at the true lower bound.
  bool is_dense(Bytes count = 2) const {
    return size == 0 || (is_contiguous && (count <= 1 || static_cast<Bytes>(extent) == size));
  }

  MPI_Datatype handle;
};

/// Elements that start at an address, seen as their packed bytes. Offsets may be negative.
struct Packing {
  /// The element that holds the byte, and how far into it that is.
  std::pair<std::byte*, Bytes> locate(Offset offset) const {
    const auto size = static_cast<Offset>(type.size);
    const Offset element = (offset - (offset < 0 ? size - 1 : 0)) / size;
    return {displaced(origin, element * type.extent), offset - element * size};
  }
  tutti_host_place place_of(Offset offset) {
    const auto [element, within] = locate(offset);
    return {type.handle, element, within, &bookmark, is_on_device};
  }
  [[gnu::noinline]] void convert(bool packs, Offset offset, Bytes size, const std::byte* packed) {
    const tutti_host_place place = place_of(offset);
    tutti_host_convert(&place, packs, size, const_cast<std::byte*>(packed));
  }

  Datatype type{};
  std::byte* origin = nullptr;
  tutti_host_bookmark bookmark{};
  bool is_on_device = false;
};

}  // namespace tutti::engine
