#include "engine/job.hpp"

#include <unistd.h>

#include <format>
#include <limits>
#include <print>

#include "coll_base/rules/words.hpp"
#include "engine/host_text.hpp"

namespace tutti::engine {
namespace {

constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

std::optional<std::string> look_up_setting(const std::string& component, const std::string& name) {
  const HostText value(tutti_host_setting(component.c_str(), name.c_str()));
  return value ? std::optional<std::string>(value.get()) : std::nullopt;
}

JobRules::Source agreed_setting(const std::string& text) { return {text, std::hash<std::string>()(text)}; }

}  // namespace

Job::Job(const tutti_settings& settings)
    : traces_(settings.trace),
      is_strict_(settings.strict),
      calls_before_mailboxes_(settings.mailboxes_after < 0 ? never : settings.mailboxes_after),
      profile_path_(settings.profile != nullptr ? settings.profile : ""),
      rules_(load_job_rules(look_up_setting)) {
  for (const std::string& component : rules_.hidden_from) tutti_host_hide_rule_file(component.c_str());
  tutti_host_describe_process(&process_);
  make_arena(settings.shared_memory != nullptr ? settings.shared_memory : "");

  std::vector<JobRules::Source> agreed = rules_.sources;
  agreed.push_back(agreed_setting("Tutti " PACKAGE_VERSION));
  agreed.push_back(agreed_setting(std::format("coll_tutti_priority={}", settings.priority)));
  agreed.push_back(agreed_setting(std::format("coll_tutti_mailboxes_after={}", settings.mailboxes_after)));
  agreed.push_back(agreed_setting(std::format("coll_tutti_strict={:d}", settings.strict)));
  agreed.push_back(
      agreed_setting(profile_path_.empty() ? "coll_tutti_profile is not set" : "coll_tutti_profile is set"));
  if (process_.job_size > 1)
    publish_card(process_, arena_ ? arena_->segment().name() : SegmentName{}, agreed);
}

void Job::make_arena(const char* size) {
  const std::optional<Bytes> bytes = parse_size(size);
  if (!bytes || (*bytes != 0 && (*bytes < Arena::least_size || *bytes > Arena::most_size))) {
    why_no_arena_ = std::format("coll_tutti_shared_memory is '{}', but must be 0 or a size from {} to {}",
                                size, spell_size(Arena::least_size), spell_size(Arena::most_size));
    rules_.loaded.messages += std::format("tutti: error: {}; running without shared memory\n", why_no_arena_);
    rules_.loaded.has_errors = true;
  } else if (*bytes == 0) {
    why_no_arena_ = "coll_tutti_shared_memory is 0";
  } else if (process_.ranks_on_node != 1) {
    try {
      arena_.emplace(Arena::affordable_size(*bytes, process_.ranks_on_node));
    } catch (const std::system_error& error) {
      why_no_arena_ = error.what();
    }
  }
}

void Job::report(const LoadedRules& loaded, bool speaks) const {
  if (loaded.has_errors && is_strict_)
    stop_job(speaks, loaded.messages + "tutti: coll_tutti_strict is set.\n");
  if (speaks) std::print(stderr, "{}", loaded.messages);
}

void Job::join() {
  const std::scoped_lock lock(mutex_);
  // A later session can raise the thread level, and it makes a communicator before it calls a collective.
  if (!threads_enabled) threads_enabled = tutti_host_uses_threads();
  if (roster_) return;
  is_crowded_ = process_.ranks_on_node > sysconf(_SC_NPROCESSORS_ONLN);
  roster_.emplace(process_);
  if (!roster_->allows_mailboxes()) calls_before_mailboxes_ = never;
  report(rules_.loaded, process_.rank == 0);
  if (process_.rank == 0 && !obstacle().empty() && rules_.has_native_rules) {
    std::print(stderr, "tutti: the rules do not apply to this job, which runs on the stock components: {}\n",
               obstacle());
  }
  if (!profile_path_.empty())
    profiler_ = std::make_unique<Profiler>(profile_path_, process_, roster_->nodes(), rules());
}

void Job::trace_once(const std::string& line) {
  const Guard lock(mutex_);
  if (traces_ && traced_.insert(line).second) std::print(stderr, "tutti: {}\n", line);
}

std::shared_ptr<const Membership> Job::membership_of(MPI_Comm comm, int rank, int size) {
  const Guard lock(mutex_);
  const auto known = memberships_.find(tutti_host_group(comm));
  if (known != memberships_.end() && !known->second.expired()) return known->second.lock();

  std::vector<std::uint32_t> job_ranks(size);
  if (!tutti_host_job_ranks(comm, job_ranks.data())) return nullptr;
  std::vector<std::uint32_t> nodes(size);
  for (int member = 0; member < size; ++member) nodes[member] = roster_->nodes()[job_ranks[member]];
  auto membership = std::make_shared<Membership>(Membership{Layout(nodes), {}, {}, {}, {}});

  const Seat seat = membership->layout.seat_of(rank);
  membership->neighbours.index = seat.index;
  for (int index = 0; index < membership->layout.ranks_on(seat.node); ++index) {
    const int neighbour = membership->layout.member(seat.node, index);
    membership->neighbours.ranks.push_back(neighbour);
    membership->neighbour_job_ranks.push_back(job_ranks[neighbour]);
    membership->domains.push_back(roster_->card_of(job_ranks[neighbour]).domain);
  }
  if (profiler_) membership->job_ranks = std::move(job_ranks);
  memberships_[tutti_host_group(comm)] = membership;
  return membership;
}

void Job::forget(MPI_Comm comm, std::shared_ptr<const Membership> membership) {
  const Guard lock(mutex_);
  if (membership.use_count() == 1) memberships_.erase(tutti_host_group(comm));
  membership.reset();
}

const Selector& Job::selector_for(const Shape& shape) {
  const Guard lock(mutex_);
  return selectors_
      .try_emplace({shape.nodes, shape.ppn, shape.ranks, shape.consecutive}, std::vector{&rules()}, shape,
                   cpu())
      .first->second;
}

Arena& Job::arena() {
  if (!arena_) throw std::runtime_error(why_no_arena_);
  return *arena_;
}

const Segment& Job::segment_of(std::uint32_t job_rank) {
  if (job_rank == process_.rank) return arena().segment();
  const SegmentName& name = roster_->card_of(job_rank).segment;
  if (name.id < 0) throw std::runtime_error(std::format("rank {} has no shared memory", job_rank));
  const Guard lock(mutex_);
  return peer_segments_.try_emplace(job_rank, name).first->second;
}

}  // namespace tutti::engine
