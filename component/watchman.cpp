#include "component/watchman.hpp"

#include <print>
#include <thread>

#include "component/card.hpp"

namespace tutti::component {
namespace {

using namespace std::chrono_literals;
using engine::Activity;
using engine::Operation;
using observe::Scene;
using observe::Survey;

/// A call waits so long before it looks at its peers, and what it sees must then hold for as long again.
constexpr auto patience_with_peers = 1s;
constexpr auto time_to_answer = 500ms;
/// Longer than a report takes.
constexpr auto time_to_report = 3s;
constexpr std::uint64_t any_stall = ~std::uint64_t{0};

void say(const std::string& text) {
  std::print(stderr, "{}", text);
  // An error may end the job, and the launcher needs a moment to forward the message.
  std::this_thread::sleep_for(100ms);
}

}  // namespace

Watchman::Watchman(engine::Engine& engine, std::uint32_t own_rank, std::span<const std::uint32_t> nodes,
                   std::span<const std::uint32_t> node_mates, std::chrono::seconds stall)
    : engine_(engine),
      own_rank_(own_rank),
      nodes_(nodes),
      stall_(stall),
      inquiry_(engine, own_rank, node_mates) {
  engine.watcher = this;
}

void Watchman::use_world(const engine::Communicator* world) {
  world_ = world != nullptr ? world->identity() : 0;
  inquiry_.tag = world != nullptr ? std::optional(world->tag_for_inquiries()) : std::nullopt;
  is_finalizing_ = false;
}

void Watchman::note_finalize() {
  is_finalizing_ = true;
  keep_house(Activity::finalizing);
}

// Reports are worth having, but not worth a job: where one fails for lack of memory, there is none.

[[gnu::cold, gnu::noinline]] void Watchman::keep_house(Activity activity) noexcept try {
  engine_.board().activity = is_finalizing_ ? Activity::finalizing : activity;
  engine_.board().active_at = Clock::now();
  inquiry_.serve();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
}

template <class IsDone>
void Watchman::serve_until(Clock::time_point deadline, IsDone is_done) {
  while (Clock::now() < deadline && !is_done()) {
    keep_house(Activity::in_collective);
    for (int turn = 0; turn < 16; ++turn) tutti_host_progress(false);
    std::this_thread::sleep_for(1ms);
  }
}

std::optional<int> Watchman::hopeless_peer(const Operation& operation) const {
  const engine::Communicator& communicator = operation.communicator();
  const Question question{communicator.identity(), operation.entry().signature.mode(), 0,
                          operation.vigil.first_question};
  for (const auto [rank, is_sender] : operation.awaited()) {
    // A block was too long, so the ranks may well have chosen different algorithms.
    if (operation.error() != MPI_SUCCESS) return rank;
    const engine::Link* const link = communicator.membership().peer(rank).link;
    const observe::Whereabouts* const answer =
        inquiry_.answer_on(tutti_host_job_rank(communicator.comm(), rank), question);
    const engine::Logbook book =
        link != nullptr
            ? link->arena->board().books[engine::Board::book_of(question.communicator, question.mode)]
        : answer != nullptr ? answer->asked
                            : engine::Logbook();
    if (observe::rules_out(book, question.communicator, operation.entry(), is_sender)) return rank;
  }
  return std::nullopt;
}

void Watchman::ask_awaited(Operation& operation) {
  constexpr std::size_t most_asked = 4;
  const engine::Communicator& communicator = operation.communicator();
  const Question question{communicator.identity(), operation.entry().signature.mode(), 0,
                          inquiry_.next_number()};
  std::vector<std::uint32_t> strangers;
  for (const engine::Awaited& peer : operation.awaited()) {
    if (communicator.membership().peer(peer.rank).link == nullptr && strangers.size() < most_asked)
      strangers.push_back(tutti_host_job_rank(communicator.comm(), peer.rank));
  }
  for (const std::uint32_t job_rank : strangers) inquiry_.ask(job_rank, question);
}

[[gnu::cold, gnu::noinline]] void Watchman::watch(Operation& operation) noexcept try {
  engine::Vigil& vigil = operation.vigil;
  const Clock::time_point now = Clock::now();
  if (vigil.since == Clock::time_point())
    vigil = {now, now + patience_with_peers, now, {}, inquiry_.next_number(), false};
  if (now < vigil.next_look || is_watching_) return;
  vigil.next_look = now + 50ms;

  const std::optional<int> peer = hopeless_peer(operation);
  if (!peer || vigil.suspicious_since == Clock::time_point())
    vigil.suspicious_since = peer ? now : Clock::time_point();
  if (peer && now - vigil.suspicious_since >= patience_with_peers)
    return engine_.give_up(operation, operation.error() != MPI_SUCCESS
                                          ? operation.fault()
                                          : engine::Fault{MPI_ERR_NOT_SAME, *peer});

  // Nodes take turns, or each would ask all others.
  const auto turn = std::bit_width(nodes_[own_rank_]) * 250ms;
  is_watching_ = true;
  if (stall_ != 0s && !vigil.is_reported && now - vigil.since >= stall_ + turn) {
    report_stall(operation);
  } else if (now >= vigil.next_question && !tutti_host_monitors_messages()) {
    vigil.next_question = now + std::min<Clock::duration>(now - vigil.since, 8s);
    ask_awaited(operation);
  }
  is_watching_ = false;
} catch (const std::exception&) {
  is_watching_ = false;
}

Watchman::Clock::time_point Watchman::last_report_on(std::uint64_t subject) const {
  Clock::time_point last;
  inquiry_.for_each_board([&](std::uint32_t, const engine::Arena*, const engine::Board& board) {
    for (const engine::Board::Notice& notice : {board.own_report, board.others_report}) {
      if (notice.subject == subject) last = std::max(last, notice.time);
    }
  });
  return last;
}

// One process of each node is asked first, and the others only where that is silent.
Survey Watchman::survey(const Scene& scene, std::uint64_t subject, std::span<const std::uint32_t> job_ranks) {
  const Question question{scene.communicator, scene.entry.signature.mode(), subject, inquiry_.next_number()};
  // Ranks that began at the same moment must get to see each other.
  serve_until(Clock::now() + 100ms, [] { return false; });
  Survey found;
  for (const observe::Whereabouts& mate : inquiry_.look_around(question)) found.emplace(mate.job_rank, mate);
  const auto is_known = [&](std::uint32_t rank) {
    if (const observe::Whereabouts* const answer = inquiry_.answer_on(rank, question))
      found.try_emplace(rank, *answer);
    return found.contains(rank);
  };
  for (const bool asks_all : {false, true}) {
    std::set<std::uint32_t> asked_nodes;
    for (const std::uint32_t rank : job_ranks) {
      if (!is_known(rank) && (asks_all || asked_nodes.insert(nodes_[rank]).second))
        inquiry_.ask(rank, question);
    }
    if (inquiry_.tag)
      serve_until(Clock::now() + time_to_answer + asked_nodes.size() * 1ms,
                  [&] { return std::ranges::all_of(job_ranks, is_known); });
  }
  for (const std::uint32_t rank : job_ranks) is_known(rank);
  return found;
}

/// Of the ranks that make the same report, the lowest does. One that has asked this node may have spoken, and
/// ended the job, before it could be asked in turn.
bool Watchman::speaks(const Survey& survey) const {
  const engine::Board::Notice& own = engine_.board().own_report;
  bool has_lower_asked = false;
  inquiry_.for_each_board([&](std::uint32_t, const engine::Arena*, const engine::Board& board) {
    const engine::Board::Notice& other = board.others_report;
    has_lower_asked |= other.subject == own.subject && other.time >= own.time && other.job_rank < own_rank_;
  });
  return !has_lower_asked && std::ranges::none_of(survey, [this](const auto& each) {
    return each.first < own_rank_ && each.second.is_reporting;
  });
}

void Watchman::report_stall(Operation& operation) {
  operation.vigil.is_reported = true;
  if (last_report_on(any_stall) >= operation.vigil.since) return;
  engine_.board().own_report = {any_stall, Clock::now()};
  const Scene scene(operation);
  const std::vector<std::uint32_t> everyone(std::from_range,
                                            std::views::iota(0U, static_cast<std::uint32_t>(nodes_.size())));
  const Survey found = survey(scene, any_stall, everyone);
  if (speaks(found))
    say(describe_stall(scene, found,
                       {stall_.count(), world_, [](std::uint32_t rank) { return details_of(rank).host; }}));
}

void Watchman::report_mismatch(const Operation& operation) {
  const Scene scene(operation);
  Clock::time_point began = last_report_on(scene.communicator);
  if (began == Clock::time_point()) {
    engine_.board().own_report = {scene.communicator, began = Clock::now()};
    Survey found = survey(scene, scene.communicator, scene.job_ranks);
    const auto is_on_its_way = [&](std::uint32_t rank) {
      return found.contains(rank) && !has_arrived(found.at(rank), scene);
    };
    if (speaks(found) && std::ranges::any_of(scene.job_ranks, is_on_its_way)) {
      serve_until(Clock::now() + time_to_answer, [] { return false; });
      found = survey(scene, scene.communicator, scene.job_ranks);
    }
    if (speaks(found)) return say(describe_mismatch(scene, found));
  }
  // This rank's error would end the job before the other has spoken.
  serve_until(began + time_to_report, [] { return false; });
}

[[gnu::cold, gnu::noinline]] void Watchman::explain(const Operation& operation) noexcept try {
  engine::Communicator& communicator = operation.communicator();
  const engine::Entry& entry = operation.entry();
  engine::Logbook& book =
      engine_.board().books[engine::Board::book_of(communicator.identity(), entry.signature.mode())];
  if (operation.is_abandoned() && book.owner == communicator.identity()) book.failed_call = entry.number;
  if (operation.error() == MPI_ERR_NOT_SAME) report_mismatch(operation);
  if (operation.error() == MPI_ERR_TRUNCATE && !std::exchange(communicator.has_reported_truncation, true))
    say(describe_truncation(Scene(operation)));
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
}

}  // namespace tutti::component
