// The state of one rank on one track, and the steps that change it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "coll_base/verify/contract.hpp"
#include "coll_base/verify/unmatched.hpp"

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

/// One segment of one call.
struct Assignment {
  const Plan* plan = nullptr;
  Contract* buffers = nullptr;
  Offset shift = 0;
  Bytes unit = 1;
  std::size_t call = 0;
  bool pieces_are_messages = false;
};

/// Its methods throw a Fault when a step breaks a rule of plan.hpp.
class Strand {
 public:
  Strand(World& world, int rank, int track);

  int rank() const { return rank_; }
  int track() const { return track_; }
  std::uint64_t phase() const { return phase_; }
  Witnesses& witnesses() { return witnesses_; }

  void start(const Assignment& assignment);
  /// Whether the plan has ended. If not, the strand goes on `World::ready` when it may be able to go on.
  bool advance();
  void skip_to(std::uint64_t phase);
  void wake();
  void sleep() { is_ready_ = false; }
  /// The step that runs next, in words.
  std::string position() const;
  /// Once its readers have moved on, none may have left out its piece.
  void check_publication_was_read() const;

 private:
  struct Range {
    Memory* memory;
    Offset offset;
    Bytes size;
  };
  struct Transfer {
    Range range;
    Data data{};
    Witnesses witnesses{};
    bool matched = false;
  };
  struct Transfers {
    std::vector<Transfer> started;
    Unmatched unmatched;
    std::size_t complete = 0;
  };
  struct Published {
    std::uint64_t phase = 0;
    std::size_t call = 0;
    Publication publication;
    std::vector<Data> lent;            ///< by piece
    std::vector<int> piece_of_member;  ///< -1 once read, or if there is none
    int unread = 0;
    Witnesses witnesses;
  };
  struct Loan {
    int publication;
    std::uint64_t phase;
    std::vector<Range> ranges;
  };

  bool run(const Step& step);
  Range locate(Buffer buffer, Offset offset, Bytes size);
  Data read(Buffer buffer, Offset offset, Bytes size);
  Range target_of(const Step& step);
  void reduce(const Step& step);
  void check_nothing_in_flight() const;
  void learn_from(const Witnesses& others);

  void send(const Step& step);
  void receive(const Step& step);
  Strand& peer_of(const Step& step);
  static void match(Strand& sender, std::uint32_t send, Strand& receiver, std::uint32_t receive);
  bool wait(Transfers& transfers, std::size_t count);

  Strand& member(int index);
  const Publication& publication_of(const Step& step) const;
  bool sends_from(const Memory& memory) const;
  bool have_released(std::uint64_t mask, std::uint64_t phase);
  bool open(const Step& step);
  void publish(const Step& step);
  void check_piece(const Publication& publication, const Piece& piece) const;
  bool take_piece(const Step& step);
  bool reclaim(const Step& step);
  void wake_watchers();

  World* world_;
  int rank_;
  int track_;
  Seat seat_;
  bool is_ready_ = false;

  Assignment assignment_;
  std::size_t next_step_ = 0;
  Memory scratch_;
  Transfers sends_;
  Transfers receives_;
  Witnesses witnesses_;

  std::uint64_t phase_ = 0;
  std::optional<int> open_publication_;
  Memory outbox_;
  std::optional<Published> published_;
  std::array<std::optional<Range>, 2> inboxes_;
  std::optional<Loan> loan_;
  std::vector<Strand*> watchers_;
};

}  // namespace tutti::verify
