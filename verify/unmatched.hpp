// Pairs sends with receives as MPI does: between two ranks, in the order in which they were started.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace tutti {

/// One track's sends, or its receives, that have no partner yet.
class Unmatched {
 public:
  void add(int peer, std::uint32_t transfer) { by_peer_.emplace(peer, transfer); }

  std::optional<std::uint32_t> take_oldest(int peer) {
    const auto oldest = by_peer_.lower_bound(peer);
    if (oldest == by_peer_.end() || oldest->first != peer) return std::nullopt;
    return by_peer_.extract(oldest).mapped();
  }

 private:
  std::multimap<int, std::uint32_t> by_peer_;
};

}  // namespace tutti
