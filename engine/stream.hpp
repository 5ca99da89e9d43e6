// A sequence of calls that all ranks start in the same order, with the tags and shared memory that they use.
// A communicator's blocking calls have one, its nonblocking calls a few, and each persistent request its own.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "engine/channel.hpp"
#include "engine/executor.hpp"
#include "engine/mailboxes.hpp"

namespace tutti::engine {

/// Runs one call's segments at a time, in the order of their tickets, so its tags never change.
struct Track {
  Track(Messenger& messenger, const Neighbours& neighbours, int position, int first_tag)
      : index(position),
        tag(first_tag),
        with_slots(messenger, neighbours, first_tag - 1),
        without_slots(messenger, neighbours, first_tag - 1) {}

  std::uint64_t tickets_issued = 0;
  std::uint64_t now_serving = 0;
  int index;
  int tag;
  Channel with_slots;
  Channel without_slots;

  /// What carries the messages of flat plans, once that is settled.
  Messenger* flat_messenger = nullptr;
  Extent own_mailboxes;
  std::optional<Mailboxes> mailboxes;
};

/// The shared memory that a stream may use.
class NodeMemory {
 public:
  /// Both throw std::runtime_error with the reason why there is none.
  virtual Arena& arena() = 0;
  virtual const Segment& segment_of(int member) = 0;

 protected:
  ~NodeMemory() = default;
};

class Stream {
 public:
  /// It uses the tags first_tag, first_tag - 1, ...
  static constexpr int tag_count = 2 * max_window + 1;

  Stream(Messenger& messenger, NodeMemory& memory, const Neighbours& neighbours, int first_tag)
      : messenger_(messenger), memory_(memory), neighbours_(neighbours), first_tag_(first_tag) {}
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  int first_tag() const { return first_tag_; }
  Track& track(int index) { return tracks_[index] ? *tracks_[index] : add_track(index); }
  /// Whether the node's ranks have agreed on slots, or on going without. The first call starts that
  /// handshake.
  bool has_settled() { return has_settled_ || advance_handshake(); }
  /// Returns how many came before.
  std::uint64_t count_flat_call() { return flat_calls_++; }
  /// The plain messenger if there are none, and null while the node's ranks are still agreeing on that.
  Messenger* mailboxes_of(Track& track) {
    return track.flat_messenger != nullptr ? track.flat_messenger : settle_mailboxes(track);
  }

  /// A call failed half-way, so this rank is out of step with the others for good.
  bool is_broken = false;

 private:
  /// What each rank tells the others. Offset 0 means that it has no slice.
  struct Offer {
    std::uint64_t offset = 0;
    std::uint64_t generation = 0;
  };
  struct Handshake {
    Plan plan;
    Executor executor;
  };

  [[gnu::noinline]] Track& add_track(int index);
  void start_handshake();
  [[gnu::noinline]] bool advance_handshake();
  void connect(int track);
  [[gnu::noinline]] Messenger* settle_mailboxes(Track& track);
  const Slice& slice_of(std::size_t member) const;

  Messenger& messenger_;
  NodeMemory& memory_;
  const Neighbours& neighbours_;
  int first_tag_;
  bool has_settled_ = false;
  bool has_slots_ = false;
  std::uint64_t flat_calls_ = 0;
  std::array<std::unique_ptr<Track>, max_window> tracks_;
  std::unique_ptr<Handshake> handshake_;
  std::unique_ptr<ParcelRing> parcels_;
  Arena* arena_ = nullptr;
  Slice* slice_ = nullptr;
  std::vector<const Segment*> segments_;
  std::vector<Offer> offers_;
};

}  // namespace tutti::engine
