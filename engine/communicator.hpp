// Tutti's state for one MPI communicator.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "engine/communicator_rules.hpp"
#include "engine/job.hpp"
#include "engine/persistent_tags.hpp"
#include "engine/plan_cache.hpp"
#include "engine/recent_calls.hpp"
#include "engine/stream.hpp"
#include "engine/trace.hpp"

struct tutti_communicator {};

namespace tutti::engine {

/// Where a call runs: `window` tracks of a stream, starting with this one.
struct Placement {
  Stream* stream;
  int first_track = 0;
};

class Communicator final : public tutti_communicator, public Messenger, private NodeMemory {
 public:
  Communicator(MPI_Comm comm, int rank, std::shared_ptr<const Membership> membership);
  ~Communicator() override;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  MPI_Comm comm() const { return comm_; }
  int rank() const { return site_.rank; }
  int size() const { return size_; }

  const LocalPtr<PreparedCall>& prepare(const Call& call) {
    return caches_of(call.mode).plans.find(call, [&] { return prepare_anew(call); });
  }
  RecentCalls& recent_calls(Mode mode) { return caches_of(mode).recent; }
  /// The real call behind one whose schedule needs counts.
  const LocalPtr<PreparedCall>& resolve(PreparedCall& fetching, const std::vector<std::uint32_t>& counts);

  Placement place_blocking() { return {&stream(0)}; }
  Placement place_nonblocking(const Schedule& schedule);
  Placement place_open_mpis_own() { return {&stream(fixed_streams - 1)}; }
  PersistentTags& persistent_tags() { return persistent_tags_; }
  std::unique_ptr<Stream> new_stream(int first_tag);

  Handle send(const std::byte* data, Bytes size, int rank, int tag) override;
  Handle receive(std::byte* data, Bytes size, int rank, int tag) override;
  bool test(Handle& handle, int& error) override;
  void progress() override { tutti_host_progress(); }
  void report_detour(std::string_view what, std::string_view why) override;

 private:
  /// Their tracks let this many times max_window small calls overlap on the network.
  static constexpr int nonblocking_streams = 4;
  /// With the blocking calls' one before them, and the one for Open MPI's own calls after them.
  static constexpr int fixed_streams = nonblocking_streams + 2;
  static constexpr int fixed_tags = fixed_streams * Stream::tag_count;

  /// Each mode has its own, since a nonblocking call can start in the middle of a blocking one.
  struct Caches {
    PlanCache plans;
    RecentCalls recent;
  };

  Caches& caches_of(Mode mode) {
    return caches_[index_of(mode)] ? *caches_[index_of(mode)] : add_caches(mode);
  }
  Stream& stream(int index) { return streams_[index] ? *streams_[index] : add_stream(index); }
  [[gnu::noinline]] Caches& add_caches(Mode mode);
  [[gnu::noinline]] Stream& add_stream(int index);
  LocalPtr<PreparedCall> prepare_anew(const Call& call);
  void add_meter(PreparedCall& prepared, const Schedule* fetching);
  Arena& arena() override { return job().arena(); }
  const Segment& segment_of(int member) override {
    return job().segment_of(membership_->neighbour_job_ranks[member]);
  }

  MPI_Comm comm_;
  std::shared_ptr<const Membership> membership_;
  Site site_;
  int size_;
  int first_tag_;
  CommunicatorRules rules_;
  const Selector* selector_;
  std::array<std::unique_ptr<Caches>, all_modes.size()> caches_;
  std::array<std::unique_ptr<Stream>, fixed_streams> streams_;
  PersistentTags persistent_tags_{comm_, Stream::tag_count};
  int next_track_ = 0;
  std::unique_ptr<Trace> trace_;
};

/// A failure that Open MPI reported, with its MPI error code.
struct MpiError {
  int code;
};

/// The MPI error code for the exception being handled.
[[gnu::cold, gnu::noinline]] int current_error_code() noexcept;

}  // namespace tutti::engine
