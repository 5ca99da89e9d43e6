#include "cli/tune/ensemble.hpp"

#include <algorithm>
#include <sstream>
#include <thread>

#include "cli/tune/candidates.hpp"
#include "cli/tune/targets.hpp"

namespace tutti::tune {
namespace {

constexpr Shape no_ranks{.ranks = 0};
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

bool Player::join(Shape shape) noexcept {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(&shape, sizeof shape, MPI_BYTE, 0, world_.communicator(), &request);
  sleep_until_done(request);
  if (shape == no_ranks) return false;

  const std::vector<int> members = allocation_.members(shape);
  const bool is_member = std::binary_search(members.begin(), members.end(), world_.rank());
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm_split(world_.communicator(), is_member ? 0 : MPI_UNDEFINED, world_.rank(), &group);
  if (is_member) {
    group_.emplace(group);
    dealer_.emplace(group_->seat(), group_->shape().ppn);
    MPI_Comm_free(&group);
  }
  return true;
}

std::optional<std::vector<bench::Timing>> Player::obey(Order order, std::string text) noexcept {
  order.text_size = static_cast<int>(text.size());
  MPI_Bcast(&order, sizeof order, MPI_BYTE, 0, group_->communicator());
  if (order.rounds > 0) {
    text.resize(order.text_size);
    MPI_Bcast(text.data(), order.text_size, MPI_CHAR, 0, group_->communicator());
    return time(text, order.rounds);
  }
  trial_.reset();
  contenders_.clear();
  if (order.is_leave) {
    group_.reset();
  } else {
    trial_.emplace(*group_, order.cell, variation_for(order.cell, group_->shape()), memory_);
  }
  return std::nullopt;
}

std::vector<bench::Timing> Player::time(const std::string& text, int rounds) {
  std::vector<const bench::Contender*> contenders;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const bench::Hint hint = line == stock_line ? bench::without_tutti() : bench::with_rules(line);
    contenders.push_back(&contenders_.try_emplace(line, group_->communicator(), hint).first->second);
  }
  return trial_->run(contenders, rounds, [this] { dealer_->deal(); }).timings;
}

Conductor::~Conductor() { change_to(no_ranks); }

double Conductor::now() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Conductor::change_to(const Shape& shape) {
  if (shape_ == shape) return;
  if (shape_) player_.obey({.is_leave = true}, {});
  player_.join(shape);
  shape_ = shape;
}

void Conductor::prepare(const Series& series, Bytes bytes) {
  change_to(series.shape());
  collective_ = series.collective;
  player_.obey({.cell = {series.collective, series.mode, bytes}}, {});
}

std::vector<bench::Timing> Conductor::time(std::span<const Candidate> candidates, int rounds) {
  std::string text;
  for (const Candidate& candidate : candidates) {
    text.append(candidate.is_stock() ? std::string(stock_line) : rule_text(collective_, candidate)) += '\n';
  }
  return player_.obey({.rounds = rounds}, std::move(text)).value();
}

}  // namespace tutti::tune
