#include "component/communicator_rules.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <map>

#include "coll_base/rules/words.hpp"
#include "coll_base/spell_ranks.hpp"
#include "component/greetings.hpp"
#include "component/host_text.hpp"
#include "component/job.hpp"
#include "component/stop.hpp"

namespace tutti::component {

using namespace std::chrono_literals;

/// Each rank that has the key swaps its value with its parent and its children in a wide tree. A rank without
/// the key sends nothing, so it shows only as silence. Open MPI has just made all ranks meet, so one that has
/// the key answers at once.
class CommunicatorRules::Comparison {
 public:
  Comparison(MPI_Comm comm, int rank, int size, std::uint64_t checksum, std::string_view text)
      : rank_(rank), greetings_(comm) {
    Value& own = values_[rank];
    own.checksum = checksum;
    text.copy(own.text.data(), own.text.size() - 1);
    const auto swap_with = [&](int other) {
      greetings_.receive(std::as_writable_bytes(std::span(&values_[other], 1)), other);
      greetings_.send(std::as_bytes(std::span(&own, 1)), other);
    };
    if (rank > 0) swap_with(parent());
    const std::int64_t first_child = std::int64_t{rank} * radix + 1;
    for (auto child = first_child; child < std::min<std::int64_t>(first_child + radix, size); ++child)
      swap_with(static_cast<int>(child));
  }

  /// Says whether the answers came in that time. Stops the job if one differs.
  bool ends_within(std::chrono::seconds limit) {
    if (!greetings_.wait_for(limit)) return false;
    if (!std::ranges::all_of(values_, [this](const auto& each) { return agrees(each.first); })) fail();
    return true;
  }

  [[noreturn]] void fail() const {
    // The parent speaks for its children. If it lacks the key, they speak in turn.
    std::chrono::milliseconds delay = 0s;
    if (rank_ > 0 && !agrees(parent()))
      delay = greetings_.has_heard_from(parent()) ? 2 * time_to_speak : (rank_ - 1) % radix * 1s;
    stop_job(delay, [this] { return describe(); });
  }

 private:
  static constexpr int radix = 32;

  struct Value {
    std::uint64_t checksum;
    std::array<char, 64> text;  ///< its start, for the message
  };

  int parent() const { return (rank_ - 1) / radix; }
  bool agrees(int other) const {
    return greetings_.has_heard_from(other) && values_.at(other).checksum == values_.at(rank_).checksum;
  }

  std::string describe() const {
    std::map<std::optional<std::uint64_t>, std::vector<std::uint32_t>> camps;
    for (const auto& [rank, value] : values_)
      camps[greetings_.has_heard_from(rank) ? std::optional(value.checksum) : std::nullopt].push_back(rank);
    std::string message =
        "tutti: the info key tutti_rules differs between the ranks of a new communicator, so they would "
        "choose "
        "different algorithms:\n";
    for (const auto& [checksum, ranks] : camps) {
      message += std::format("  {}: {}\n", spell_ranks(ranks),
                             checksum ? quote(values_.at(static_cast<int>(ranks.front())).text.data())
                                      : "no such key (no answer came)");
    }
    return message;
  }

  int rank_;
  std::map<int, Value> values_;
  Greetings greetings_;
};

CommunicatorRules::CommunicatorRules(MPI_Comm comm, int rank, const Shape& shape)
    : edition_(job().current_rules()),
      selector_(&edition_->selector_for(shape, job().cpu(), job().is_reproducible())) {
  const HostText text{tutti_host_info(comm, "tutti_rules")};
  if (!text) return;
  LoadedRules loaded = load_inline_rules(text.get(), "tutti_rules");
  comparison_ = std::make_unique<Comparison>(comm, rank, shape.ranks, checksum_of(loaded), text.get());
  // Open MPI finishes one new communicator at a time. With threads or MPI_Comm_idup_with_info, another rank
  // may be waiting in the same way for another communicator, so silence is no fault yet.
  if (comparison_->ends_within(3s)) comparison_.reset();
  job().report(loaded, rank == 0);
  own_rules_ = std::move(loaded.rules);
  own_selector_ = std::make_unique<Selector>(std::vector<const Rules*>{&own_rules_, &edition_->rules()},
                                             shape, job().cpu(), job().is_reproducible());
  selector_ = own_selector_.get();
}

/// Messages that are still under way need their buffers.
CommunicatorRules::~CommunicatorRules() { static_cast<void>(comparison_.release()); }

[[gnu::noinline]] void CommunicatorRules::settle_now() {
  if (!comparison_->ends_within(time_to_speak)) comparison_->fail();
  comparison_.reset();
}

}  // namespace tutti::component
