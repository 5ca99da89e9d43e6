#include "cli/tune/ensemble.hpp"

#include <algorithm>
#include <sstream>
#include <thread>

#include "cli/tune/candidates.hpp"
#include "cli/tune/targets.hpp"

namespace tutti::tune {
namespace {

constexpr std::string_view stock_line = "stock";

/// MPI's own waiting spins, and would take cores and memory bandwidth from the ranks that are being timed.
void sleep_until_done(MPI_Request& request) {
  using namespace std::chrono_literals;
  for (auto nap = 50us;; nap = std::min<std::chrono::microseconds>(2 * nap, 10ms)) {
    // One test may move the request by only a step.
    for (int test = 0, done = 0; test < 4; ++test) {
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      if (done != 0) return;
    }
    std::this_thread::sleep_for(nap);
  }
}

}  // namespace

Allocation allocation_of(const bench::Referee& world) {
  std::vector<Seat> seats(world.shape().ranks);
  MPI_Allgather(&world.seat(), sizeof(Seat), MPI_BYTE, seats.data(), sizeof(Seat), MPI_BYTE,
                world.communicator());
  return Allocation(std::move(seats));
}

void Player::follow() {
  while (join({})) {
    while (group_) obey({}, {});
  }
}

bool Player::join(Cast cast) noexcept {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(&cast, sizeof cast, MPI_BYTE, 0, world_.communicator(), &request);
  sleep_until_done(request);
  if (cast.shape.ranks == 0) return false;

  const std::vector<std::vector<int>> siblings = allocation_.siblings(cast.shape, cast.siblings);
  const auto own = std::ranges::find_if(
      siblings, [this](const auto& ranks) { return std::ranges::binary_search(ranks, world_.rank()); });
  const auto form = [this](std::optional<bench::Referee>& referee, MPI_Comm parent, int colour) {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(parent, colour, world_.rank(), &part);
    if (part == MPI_COMM_NULL) return;
    referee.emplace(part);
    MPI_Comm_free(&part);
  };
  form(group_, world_.communicator(), own != siblings.end() ? 0 : MPI_UNDEFINED);
  if (group_) {
    form(sibling_, group_->communicator(), static_cast<int>(own - siblings.begin()));
    dealer_.emplace(group_->seat(), group_->shape().ppn);
  }
  return true;
}

std::optional<std::vector<bench::Timing>> Player::obey(Order order, std::string text) noexcept {
  order.text_size = static_cast<int>(text.size());
  MPI_Bcast(&order, sizeof order, MPI_BYTE, 0, group_->communicator());
  if (order.rounds > 0) {
    text.resize(order.text_size);
    MPI_Bcast(text.data(), order.text_size, MPI_CHAR, 0, group_->communicator());
    return time(text, order);
  }
  trial_.reset();
  contenders_.clear();
  if (order.is_leave) {
    sibling_.reset();
    group_.reset();
  } else {
    trial_.emplace(*group_, order.cell, variation_for(order.cell, sibling_->shape()), memory_, &*sibling_);
  }
  return std::nullopt;
}

std::vector<bench::Timing> Player::time(const std::string& text, const Order& order) {
  std::vector<const bench::Contender*> contenders;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const bench::Hint hint = line == stock_line ? bench::without_tutti() : bench::with_rules(line);
    contenders.push_back(&contenders_.try_emplace(line, sibling_->communicator(), hint).first->second);
  }
  trial_->steady_calls = order.steady_calls;
  return trial_->run(contenders, order.rounds, [this] { dealer_->deal(); }).timings;
}

Conductor::~Conductor() { change_to({}); }

double Conductor::now() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Conductor::change_to(const Player::Cast& cast) {
  if (cast_ == cast) return;
  if (cast_) player_.obey({.is_leave = true}, {});
  player_.join(cast);
  cast_ = cast;
}

void Conductor::prepare(const Series& series, Bytes bytes) {
  change_to({series.shape(), siblings.contains(series) ? siblings.at(series) : 1});
  collective_ = series.collective;
  player_.obey({.cell = {series.collective, series.mode, bytes}}, {});
}

std::vector<bench::Timing> Conductor::time(std::span<const Candidate> candidates, int rounds,
                                           int steady_calls) {
  std::string text;
  for (const Candidate& candidate : candidates) {
    text.append(candidate.is_stock() ? std::string(stock_line) : rule_text(collective_, candidate)) += '\n';
  }
  return player_.obey({.rounds = rounds, .steady_calls = steady_calls}, std::move(text)).value();
}

}  // namespace tutti::tune
