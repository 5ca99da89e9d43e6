#include "cli/bench/trial.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <numeric>

namespace tutti::bench {
namespace {

// Not MPI_Wtime: its cost and resolution differ between the libraries that are compared.
using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// What an empty sample would read.
double clock_cost() {
  static const double cost = [] {
    double least = 1;
    for (int attempt = 0; attempt < 1000; ++attempt) least = std::min(least, seconds_since(Clock::now()));
    return least;
  }();
  return cost;
}

/// Counts processor time, so that ranks that share a core do not share the work.
void compute_for(double microseconds) {
  const auto used = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  };
  const auto start = used();
  while (used() - start < std::chrono::duration<double, std::micro>(microseconds)) {
  }
}

/// A division would show in the time of a small call.
MPI_Comm in_turn(std::span<const MPI_Comm> communicators, std::size_t turn) {
  return communicators[communicators.size() == 1 ? 0 : turn % communicators.size()];
}

/// Line by line, because memset bypasses the caches for large sizes.
void evict_caches(Memory& memory) {
  constexpr std::size_t cache_line = 64;
  for (std::size_t at = 0; at < memory.size(); at += cache_line) memory[at] ^= std::byte{1};
}

}  // namespace

Trial::Trial(const Referee& referee, const Cell& cell, const Variation& variation, Memory& memory,
             const Referee* part)
    : referee_(referee),
      cell_(cell),
      variation_(variation),
      workload_(cell, variation, (part != nullptr ? *part : referee).rank(),
                (part != nullptr ? *part : referee).shape().ranks, memory),
      caller_(cell, variation, workload_),
      order_source_(cell.bytes + index_of(cell.collective) + index_of(cell.mode)),
      evicting_(variation.evicted) {}

Trial::~Trial() { free_persistent_requests(); }

Rounds Trial::run(std::span<const Contender* const> contenders, int rounds,
                  const std::function<void()>& before_round) {
  // For each contender its samples and then a flag for a wrong result; at the end the elapsed time.
  const std::ptrdiff_t row = rounds + 1;
  std::vector<double> readings(contenders.size() * row + 1);
  std::vector<int> order(contenders.size());
  std::iota(order.begin(), order.end(), 0);

  const auto start = Clock::now();
  for (int round = 0; round < rounds; ++round) {
    before_round();
    ++rounds_begun_;
    std::shuffle(order.begin(), order.end(), order_source_);
    for (const int index : order) {
      readings[index * row + round] = sample(*contenders[index]);
      if (!workload_.results_are_right()) readings[index * row + rounds] = 1;
    }
  }
  readings.back() = seconds_since(start);
  referee_.maximise(readings);

  Rounds result{.timings = {}, .elapsed = readings.back()};
  for (auto first = readings.begin(); first + 1 != readings.end(); first += row) {
    result.timings.push_back({.seconds = {first, first + rounds}, .is_right = first[rounds] == 0});
  }
  return result;
}

double Trial::sample(const Contender& contender) {
  constexpr double resolution = 1e-9;
  if (variation_.fresh_buffers) {
    free_persistent_requests();
    workload_.reallocate();
  }
  if (variation_.varies) rehearse(contender);
  Requests& requests = requests_of(contender);
  const double overhead = clock_cost();
  workload_.rewrite();
  evict_caches(evicting_);
  referee_.synchronise();

  const std::size_t repeats = steady_calls / requests.size() + 1;
  for (std::size_t repeat = 0; steady_calls != 0 && repeat <= repeats / 2; ++repeat)
    run_sample(contender, requests);
  const auto start = Clock::now();
  for (std::size_t repeat = 0; repeat < repeats; ++repeat) run_sample(contender, requests);
  const double elapsed = seconds_since(start);

  // Or the first ranks to finish would take memory bandwidth from the last, as they check their results.
  referee_.synchronise();
  return std::max(elapsed - overhead, resolution) / static_cast<double>(repeats * requests.size());
}

/// Leaves the workload with the round's sizes. Every contender runs an untimed sample first, so that all are
/// equally warm, but only one that repeats calls runs it with those sizes.
void Trial::rehearse(const Contender& contender) {
  const auto use_sizes = [this](std::uint64_t draw) {
    free_persistent_requests();
    workload_.draw_sizes(draw);
  };
  const std::uint64_t timed = 2 * rounds_begun_;
  use_sizes(contender.repeats_calls ? timed : timed + 1);
  run_sample(contender, requests_of(contender));
  if (!contender.repeats_calls) use_sizes(timed);
}

void Trial::run_sample(const Contender& contender, Requests& requests) const {
  if (variation_.makes_communicators()) {
    run_cycles(contender);
  } else {
    run_calls(contender, requests);
  }
}

Trial::Requests& Trial::requests_of(const Contender& contender) {
  const auto& calls = workload_.calls();
  const std::span communicators = contender.communicators_for(cell_.collective);
  const auto [entry, is_new] = requests_.try_emplace(&contender, calls.size(), MPI_REQUEST_NULL);
  if (is_new && cell_.mode == Mode::persistent && !variation_.makes_communicators()) {
    for (std::size_t index = 0; index < calls.size(); ++index) {
      caller_.call(calls[index], in_turn(communicators, index), &entry->second[index]);
    }
  }
  return entry->second;
}

void Trial::free_persistent_requests() {
  for (auto& [contender, requests] : requests_) {
    for (MPI_Request& request : requests) {
      if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    }
  }
  requests_.clear();
}

void Trial::run_calls(const Contender& contender, Requests& requests) const {
  const auto& calls = workload_.calls();
  const std::span communicators = contender.communicators_for(cell_.collective);
  const std::size_t outstanding = variation_.outstanding;
  for (std::size_t first = 0; first < calls.size(); first += outstanding) {
    for (std::size_t index = first; index < first + outstanding; ++index) {
      if (cell_.mode == Mode::persistent) {
        MPI_Start(&requests[index]);
      } else {
        caller_.call(calls[index], in_turn(communicators, index), &requests[index]);
      }
    }
    complete({&requests[first], outstanding});
  }
}

void Trial::run_cycles(const Contender& contender) const {
  const std::span calls = workload_.calls();
  for (std::size_t first = 0; first < calls.size(); first += variation_.lifetime) {
    MPI_Comm communicator = MPI_COMM_NULL;
    if (variation_.splits && !is_neighbourhood(cell_.collective)) {
      MPI_Comm_split(contender.communicator(), 0, 0, &communicator);
    } else {
      communicator = contender.duplicate_for(cell_.collective);
    }
    for (const CallBuffers& call : calls.subspan(first, variation_.lifetime)) {
      MPI_Request request = MPI_REQUEST_NULL;
      caller_.call(call, communicator, &request);
      if (cell_.mode == Mode::persistent) MPI_Start(&request);
      complete({&request, 1});
      if (cell_.mode == Mode::persistent) MPI_Request_free(&request);
    }
    MPI_Comm_free(&communicator);
  }
}

void Trial::complete(std::span<MPI_Request> requests) const {
  const int count = static_cast<int>(requests.size());
  for (int slice = 0; variation_.overlap_us > 0 && slice <= variation_.polls; ++slice) {
    int done = 0;
    if (slice > 0) MPI_Testall(count, requests.data(), &done, MPI_STATUSES_IGNORE);
    compute_for(variation_.overlap_us / (variation_.polls + 1));
  }
  if (cell_.mode == Mode::blocking) return;
  if (count == 1) {
    MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
  } else {
    MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
  }
}

}  // namespace tutti::bench
