// Where a process notes the calls that it begins. It lies in the arena, so the other processes of the node
// can tell what this one last did even while it computes or is stopped. They read without a lock, and may see
// a note half written.
#pragma once

#include <array>
#include <optional>

#include "engine/signature.hpp"
#include "engine/support.hpp"

namespace tutti::engine {

/// One call, as reports name it.
struct Entry {
  Signature signature;
  std::uint32_t number =
      0;  ///< among the calls of its communicator and mode, from 1; 0 if it has not been entered
  Bytes bytes = 0;
};

/// The latest calls of one communicator in one mode.
struct alignas(64) Logbook {
  std::uint64_t owner = 0;  ///< see Communicator::identity
  std::uint32_t calls = 0;
  std::uint32_t failed_call = 0;  ///< one that it has left half done
  Bytes bytes = 0;                ///< of the last
  std::array<Signature, 4> signatures{};

  void note(std::uint64_t communicator, const Entry& entry) {
    if (owner != communicator) [[unlikely]]
      *this = {.owner = communicator};
    signatures[entry.number % signatures.size()] = entry.signature;
    calls = entry.number;
    bytes = entry.bytes;
  }
  Signature last() const { return signatures[calls % signatures.size()]; }
  /// Nothing if that call is yet to come, or long past.
  std::optional<Signature> signature_of(std::uint32_t number) const {
    const Signature signature = signatures[number % signatures.size()];
    return calls - number < signatures.size() && signature != Signature() ? std::optional(signature)
                                                                          : std::nullopt;
  }
};

enum class Activity : std::uint8_t { outside_mpi, in_collective, elsewhere_in_mpi, finalizing, stopped };

struct Board {
  /// Somebody reports on a communicator, or on a stall.
  struct Notice {
    std::uint64_t subject = 0;
    Clock::time_point time;
    std::uint32_t job_rank = 0;  ///< who asked, if it is another's report
  };

  /// Communicators may have to share a book, which the one in use then takes over.
  static std::size_t book_of(std::uint64_t communicator, Mode mode) {
    return (communicator >> 32) % books_per_mode * all_modes.size() + index_of(mode);
  }

  static constexpr std::size_t books_per_mode = 32;
  std::array<Logbook, books_per_mode * all_modes.size()> books{};
  std::size_t latest_book = 0;
  Activity activity = Activity::outside_mpi;
  Clock::time_point active_at;  ///< when that was last known to hold
  Notice own_report;
  Notice others_report;  ///< the lowest rank's, if several ask at once
};

}  // namespace tutti::engine
