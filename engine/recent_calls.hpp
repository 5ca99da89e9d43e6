// Recognises a repeated call by its raw arguments, which saves describing it again. That is safe only for
// regular calls with predefined types and operations, whose handles never change their meaning. Ignored
// arguments are compared but never followed, so junk in them can at worst cause a miss.
#pragma once

#include <array>
#include <memory>

#include "engine/kernels.hpp"
#include "engine/plan_cache.hpp"
#include "host/callbacks.h"

namespace tutti::engine {

class RecentCalls {
 public:
  struct Key {
    explicit Key(const tutti_arguments& arguments)
        : send_type(arguments.send.type),
          receive_type(arguments.receive.type),
          op(arguments.op),
          send_count(arguments.send.count),
          receive_count(arguments.receive.count),
          root(arguments.root),
          form(arguments.collective * 8 + (arguments.send.buffer == MPI_IN_PLACE ? 4 : 0) +
               (arguments.receive.buffer == MPI_IN_PLACE ? 2 : 0) +
               (arguments.send.buffer == arguments.receive.buffer ? 1 : 0)) {}
    Key() = default;
    bool operator==(const Key&) const = default;

    MPI_Datatype send_type{};
    MPI_Datatype receive_type{};
    MPI_Op op{};
    std::int64_t send_count = 0;
    std::int64_t receive_count = 0;
    int root = 0;
    int form = -1;
  };
  struct Entry {
    Key key;
    Kernel kernel = nullptr;
    std::shared_ptr<PreparedCall> prepared;
  };
  /// Entries outlive the plan cache's, so they must stay small.
  static constexpr std::size_t most_steps = 2048;

  Entry& slot_of(const Key& key) {
    const auto mixed = (key.receive_count + 31 * key.send_count + 131 * std::int64_t{key.form}) ^
                       reinterpret_cast<std::intptr_t>(key.op) ^
                       reinterpret_cast<std::intptr_t>(key.receive_type) * 3;
    return entries_[((static_cast<std::uint64_t>(mixed) * 0x9e3779b97f4a7c15 >> 48) + key.root) %
                    entries_.size()];
  }

 private:
  std::array<Entry, 32> entries_;
};

}  // namespace tutti::engine
