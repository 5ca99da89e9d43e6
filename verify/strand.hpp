// The state of one rank on one track, and the steps that change it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "verify/contract.hpp"
#include "verify/recorder.hpp"
#include "verify/unmatched.hpp"

namespace tutti::verify {

class Strand;

/// What all strands share.
struct World {
  const Layout& layout;
  Terms terms;
  std::vector<Strand> strands;
  std::vector<Strand*> ready;

  Strand& strand(int rank, int track);
};

/// In a barrier, the ranks that are known to have entered it. Empty in other calls.
using Witnesses = std::vector<bool>;

/// The call that a segment belongs to.
struct Assignment {
  Contract* buffers = nullptr;
  Bytes unit = 1;
  std::size_t call = 0;
  bool allows_short_messages = false;
};

/// Its methods throw a Fault when a step breaks a rule of steps.hpp.
class Strand {
 public:
  Strand(World& world, int rank, int track) : world_(&world), rank_(rank), track_(track) {}

  int rank() const { return rank_; }
  int track() const { return track_; }
  Witnesses& witnesses() { return witnesses_; }

  void begin_segment(const Assignment& assignment);
  void begin_phase(Recording recording);
  /// Whether the phase has ended. If not, the strand goes on `World::ready` when it may be able to go on.
  bool advance();
  void wake();
  void sleep() { is_ready_ = false; }
  /// The step that runs next, in words.
  std::string position() const;

 private:
  /// A send or a receive.
  struct Transfer {
    Region region;
    std::size_t unmatched = 1;
    Region pinned{};
    Data data{};
    Witnesses witnesses{};
    /// Of an Absorb.
    std::optional<Data> other{};
    bool message_is_left = false;
  };
  struct Transfers {
    std::vector<Transfer> started;
    Unmatched unmatched;
    std::size_t complete = 0;
  };

  Memory& memory_of(const Range& range);
  Data read(const Region& region);
  void write(const Region& region, const Data& data);
  void pin(const Region& region, int change);

  void run(const Copy& step);
  void run(const Reduce& step);
  void run(const Send& step) { send(std::span(&step.rank, 1), step.source, step.handling); }
  void run(const Share& step) { send(step.ranks, step.source, step.handling); }
  void run(const Receive& step) { receive(step.rank, {step.target}); }
  void run(const Absorb& step);
  void run(const Wait& step);
  void send(std::span<const int> ranks, const Region& source, const Handling& handling);
  void receive(int rank, Transfer transfer);
  Strand& peer(int rank);
  static void match(Strand& sender, std::uint32_t send, Strand& receiver, std::uint32_t receive);
  void deliver(const Transfer& received);

  World* world_;
  int rank_;
  int track_;
  bool is_ready_ = false;

  Assignment assignment_;
  Steps steps_;
  std::size_t next_step_ = 0;
  Memory scratch_;
  Bytes scratch_bytes_ = 0;
  Transfers sends_;
  Transfers receives_;
  Witnesses witnesses_;
};

}  // namespace tutti::verify
