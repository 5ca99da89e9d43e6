#include "engine/job.hpp"

#include <sys/prctl.h>

#include <format>
#include <limits>
#include <print>

#include "coll_base/rules/words.hpp"
#include "engine/bypass.hpp"
#include "engine/stop.hpp"
#include "host/start_up.h"

namespace tutti::engine {
namespace {

constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

JobRules::Source agreed_setting(const std::string& text) { return {text, std::hash<std::string>()(text)}; }

}  // namespace

Job::Job(const tutti_settings& settings)
    : priority_(settings.priority),
      traces_(settings.trace),
      is_strict_(settings.strict),
      calls_before_mailboxes_(settings.mailboxes_after < 0 ? never : settings.mailboxes_after),
      profile_path_(settings.profile != nullptr ? settings.profile : ""),
      complaints_{{}, rules_.loaded().loaded.messages, rules_.loaded().loaded.has_errors} {
  for (const std::string& component : rules_.loaded().hidden_from)
    tutti_host_hide_rule_file(component.c_str());
  tutti_host_describe_process(&process_);
  make_arena(settings.shared_memory != nullptr ? settings.shared_memory : "");

  std::vector<JobRules::Source> agreed = rules_.loaded().sources;
  agreed.push_back(agreed_setting("Tutti " PACKAGE_VERSION));
  agreed.push_back(agreed_setting(std::format("coll_tutti_priority={}", settings.priority)));
  agreed.push_back(agreed_setting(std::format("coll_tutti_mailboxes_after={}", settings.mailboxes_after)));
  agreed.push_back(agreed_setting(std::format("coll_tutti_strict={:d}", settings.strict)));
  agreed.push_back(
      agreed_setting(profile_path_.empty() ? "coll_tutti_profile is not set" : "coll_tutti_profile is set"));
  card_ = publish_card(process_, arena_ ? arena_->segment().name() : SegmentName{}, agreed);
}

void Job::make_arena(const char* size) {
  const std::optional<Bytes> bytes = parse_size(size);
  if (!bytes || (*bytes != 0 && (*bytes < Arena::least_size || *bytes > Arena::most_size))) {
    why_no_arena_ = std::format("coll_tutti_shared_memory is '{}', but must be 0 or a size from {} to {}",
                                size, spell_size(Arena::least_size), spell_size(Arena::most_size));
    complaints_.messages += std::format("tutti: error: {}; running without shared memory\n", why_no_arena_);
    complaints_.has_errors = true;
  } else if (*bytes == 0) {
    why_no_arena_ = "coll_tutti_shared_memory is 0";
  } else if (process_.ranks_on_node != 1) {
    try {
      arena_.emplace(Arena::affordable_size(*bytes, process_.ranks_on_node));
      // With Yama, a process reads a sibling's memory only by its leave. Without, the call fails harmlessly.
      prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    } catch (const std::system_error& error) {
      why_no_arena_ = error.what();
    }
  }
}

void Job::report(const LoadedRules& loaded, bool speaks) const {
  if (loaded.has_errors && is_strict_)
    stop_job(speaks, [&] { return loaded.messages + "tutti: coll_tutti_strict is set.\n"; });
  if (speaks) std::print(stderr, "{}", loaded.messages);
}

void Job::join(MPI_Comm comm) {
  std::optional<CardReader> cards;
  std::optional<NodeIds> roll_call;
  // Also if a session has joined already, since the others may be waiting for an answer.
  if (comm == MPI_COMM_WORLD) roll_call = call_roll(process_, cards.emplace(process_.rank, card_));

  const std::scoped_lock lock(mutex_);
  // A later session can raise the thread level, and it makes a communicator before it calls a collective.
  if (!threads_enabled) threads_enabled = tutti_host_uses_threads();
  if (!std::exchange(has_joined_, true)) {
    meet_the_others(cards ? *cards : cards.emplace(process_.rank, card_), roll_call);
    report_start();
  }
  // MPI_Init sets up this one right after MPI_COMM_WORLD.
  if (comm == MPI_COMM_SELF && obstacle_.empty() && priority_ >= 0 && process_.job_size > 1) {
    const std::string rivals = describe_rivals(priority_);
    report({{}, rivals, !rivals.empty()}, process_.rank == 0);
  }
}

void Job::meet_the_others(CardReader& cards, const std::optional<NodeIds>& roll_call) {
  // Nothing on the others' cards could keep this process from stepping aside.
  if (process_.unsupported != nullptr && profile_path_.empty()) {
    obstacle_ = process_.unsupported;
    return;
  }
  const Roster& roster = roster_.emplace(process_, cards, roll_call);
  obstacle_ = roster.obstacle();
  is_crowded_ = roster.is_crowded();
  // Mailboxes would hide messages from someone who has asked to see them.
  if (!roster.neighbours_all_have_arenas() || roster.has_monitored_neighbour())
    calls_before_mailboxes_ = never;
  if (!profile_path_.empty() && roster.all_agree())
    profiler_ =
        std::make_unique<Profiler>(profile_path_, process_, roster.nodes(), rules_.first_edition().rules());
}

void Job::report_start() {
  const bool speaks = process_.rank == 0;
  if (speaks && obstacle_.empty() && priority_ >= 0) complaints_.messages += describe_han_settings(priority_);
  report(complaints_, speaks);
  if (speaks && !obstacle_.empty() && rules_.loaded().has_native_rules) {
    std::print(stderr, "tutti: the rules do not apply to this job, which runs on the stock components: {}\n",
               obstacle_);
  }
  if (traces_ && is_crowded_ && !tutti_host_will_yield())
    std::print(stderr, "tutti: rank {} shares its cores with other ranks, so it yields when it waits\n",
               process_.rank);
}

std::shared_ptr<Edition> Job::current_rules() {
  LoadedRules news;
  std::shared_ptr<Edition> edition = rules_.current_edition(news);
  if (!news.messages.empty()) report(news, process_.rank == 0);
  return edition;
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
    membership->domains.push_back(roster_->neighbours().at(job_ranks[neighbour]).domain);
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

Arena& Job::arena() {
  if (!arena_) throw std::runtime_error(why_no_arena_);
  return *arena_;
}

const Segment& Job::segment_of(std::uint32_t job_rank) {
  if (job_rank == process_.rank) return arena().segment();
  const SegmentName& name = roster_->neighbours().at(job_rank).segment;
  if (name.id < 0) throw std::runtime_error(std::format("rank {} has no shared memory", job_rank));
  const Guard lock(mutex_);
  return peer_segments_.try_emplace(job_rank, name).first->second;
}

}  // namespace tutti::engine
