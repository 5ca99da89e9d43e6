#include "component/job.hpp"

#include <sys/prctl.h>

#include <format>
#include <print>
#include <ranges>
#include <thread>

#include "coll_base/rules/words.hpp"
#include "component/bypass.hpp"
#include "component/stop.hpp"
#include "host/profile.h"
#include "host/search_path.h"
#include "host/start_up.h"

namespace tutti::component {
namespace {

using engine::Arena;
using engine::Guard;

int progress() { return job().nonblocking().progress() ? 1 : 0; }

JobRules::Source agreed_setting(const std::string& text) { return {text, std::hash<std::string>()(text)}; }

}  // namespace

Job::Job(const tutti_settings& settings)
    : priority_(settings.priority),
      traces_(settings.trace),
      is_strict_(settings.strict),
      is_reproducible_(settings.reproducible),
      checks_(settings.check),
      stall_(settings.stall),
      profile_path_(settings.profile != nullptr ? settings.profile : ""),
      learned_path_(settings.learned != nullptr ? settings.learned : ""),
      complaints_{{}, rules_.loaded().loaded.messages, rules_.loaded().loaded.has_errors},
      lessons_(traces_ ? [](const std::string& line) { std::print(stderr, "tutti: {}\n", line); } : nullptr) {
  for (const std::string& component : rules_.loaded().hidden_from)
    tutti_host_hide_rule_file(component.c_str());
  tutti_host_describe_process(&process_);
  make_arena(settings.shared_memory != nullptr ? settings.shared_memory : "");

  std::vector<JobRules::Source> agreed = rules_.loaded().sources;
  agreed.push_back(agreed_setting("Tutti " PACKAGE_VERSION));
  agreed.push_back(agreed_setting(std::format("coll_tutti_priority={}", settings.priority)));
  agreed.push_back(agreed_setting(std::format("coll_tutti_strict={:d}", settings.strict)));
  agreed.push_back(
      agreed_setting(profile_path_.empty() ? "coll_tutti_profile is not set" : "coll_tutti_profile is set"));
  if (is_reproducible_) agreed.push_back(agreed_setting("coll_tutti_reproducible=1"));
  if (checks_) agreed.push_back(agreed_setting("coll_tutti_check=1"));
  if (!learned_path_.empty()) agreed.push_back(agreed_setting("coll_tutti_learned is set"));
  card_ = publish_card(process_, arena_ ? arena_->name() : engine::ArenaName{}, agreed);
}

Job::~Job() {
  if (engine_ || profiler_) tutti_host_unwatch_finalize();
  if (engine_) tutti_host_remove_progress(progress);
}

void Job::finalize() noexcept {
  if (engine_) {
    const Guard lock(engine_->mutex);
    watchman_->note_finalize();
  }
  if (profiler_) profiler_->gather(lessons_);
  if (learned_) learned_->write(lessons_, rules_.first_edition().rules(), roster_->nodes());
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
      arena_.emplace(Arena::affordable_size(*bytes, process_.ranks_on_node), process_.ranks_on_node);
      // With Yama, a process reads a sibling's memory only by its leave. Without, the call fails harmlessly.
      prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    } catch (const std::runtime_error& error) {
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
  if (!engine::threads_enabled) engine::threads_enabled = tutti_host_uses_threads();
  if (!engine::devices_enabled) engine::devices_enabled = tutti_host_supports_devices();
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
  if (!profile_path_.empty() && roster.all_agree())
    profiler_ =
        std::make_unique<Profiler>(profile_path_, process_, roster.nodes(), rules_.first_edition().rules());
  if (obstacle_.empty()) start_engine();
  if (engine_ || profiler_)
    tutti_host_watch_finalize([](void* self) { static_cast<Job*>(self)->finalize(); }, this);
}

void Job::start_engine() {
  const auto report_detour = [this](std::string_view what, std::string_view why) {
    if (traces_) trace_once(std::format("rank {} runs {} as messages: {}", process_.rank, what, why));
  };
  node_mates_.assign_range(std::views::keys(roster_->node_mates()));
  const auto attach = [&](std::size_t index) -> std::shared_ptr<Arena> {
    const engine::ArenaName& name = roster_->node_mates().at(node_mates_[index]).arena;
    try {
      return name.id < 0 ? nullptr : std::make_shared<Arena>(name);
    } catch (const std::system_error& error) {
      report_detour("on-node steps", error.what());
      return nullptr;
    }
  };
  if (!arena_ && node_mates_.size() > 1) report_detour("on-node steps", why_no_arena_);
  // Open MPI and PMIx could disagree on who shares a node.
  const Arena* const own = arena_ && node_mates_.size() <= arena_->header().peers ? &*arena_ : nullptr;
  const auto own_index =
      static_cast<std::size_t>(std::ranges::find(node_mates_, process_.rank) - node_mates_.begin());
  engine::Engine& engine = engine_.emplace(roster_->is_crowded(), own, own_index, node_mates_.size(), attach,
                                           roster_->has_monitored_node_mate(), report_detour);
  watchman_.emplace(engine, process_.rank, roster_->nodes(), node_mates_, stall_);
  blocking_.emplace(engine, checks_);
  nonblocking_.emplace(engine, lessons_, checks_, profiler_ ? &profiler_->requests() : nullptr);
  if (!learned_path_.empty()) learned_.emplace(learned_path_, process_.rank);
  tutti_host_add_progress(progress);
}

void Job::report_start() {
  const bool speaks = process_.rank == 0;
  if (speaks && obstacle_.empty() && priority_ >= 0) complaints_.messages += describe_han_settings(priority_);
  report(complaints_, speaks);
  const bool is_expected = is_reproducible_ || checks_ || rules_.loaded().has_native_rules ||
                           std::getenv(started_by_tutti_run) != nullptr;
  const bool has_been_said = roster_ && roster_->has_misfit();
  if (speaks && !obstacle_.empty() && is_expected && priority_ >= 0 && !has_been_said) {
    std::print(stderr, "tutti: the rules do not apply to this job, which runs on the stock components: {}\n",
               obstacle_);
  }
  if (traces_ && roster_ && roster_->is_crowded() && !tutti_host_will_yield())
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
  const Guard lock(trace_mutex_);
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
  auto membership = std::make_shared<Membership>(Layout(nodes));

  const Layout& layout = membership->layout;
  const int node = layout.seat_of(rank).node;
  std::vector<Domain> domains;
  domains.reserve(layout.ranks_on(node));
  membership->node_mates.reserve(layout.ranks_on(node));
  for (int member = 0; member < layout.ranks_on(node); ++member) {
    const int mate = layout.member(node, member);
    const auto index = static_cast<std::size_t>(std::ranges::lower_bound(node_mates_, job_ranks[mate]) -
                                                node_mates_.begin());
    // Only for a job's first communicator, which that rank is making too.
    while (!engine_->transport().has_heard_from(index)) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
      tutti_host_progress(false);
    }
    membership->node_mates.push_back({mate, engine_->transport().link_to(index)});
    domains.push_back(roster_->node_mates().at(job_ranks[mate]).domain);
  }
  membership->site.emplace(layout, rank, domains);
  membership->fingerprint = std::ranges::fold_left(job_ranks, std::uint64_t{0}, engine::scramble);
  if (profiler_) membership->job_ranks = std::move(job_ranks);
  memberships_[tutti_host_group(comm)] = membership;
  return membership;
}

void Job::forget(MPI_Comm comm, std::shared_ptr<const Membership> membership) {
  const Guard lock(mutex_);
  if (membership.use_count() == 1) memberships_.erase(tutti_host_group(comm));
  membership.reset();
}

}  // namespace tutti::component
