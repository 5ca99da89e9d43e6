// A machine for the tuner's tests, on which each candidate takes the time that the test says.
#pragma once

#include <functional>
#include <random>
#include <set>
#include <stdexcept>

#include "cli/tune/timer.hpp"

namespace tutti::test {

class SimulatedTimer : public tune::Timer {
 public:
  using Speed = std::function<double(const tune::Candidate&, Bytes)>;
  struct Interruption : std::exception {};

  /// `speed` is 1 for an ordinary candidate, and `noise` is the deviation of a sample's logarithm.
  explicit SimulatedTimer(Speed speed, double noise = 0.02) : speed_(std::move(speed)), noise_(0, noise) {}

  double now() const override { return now_; }
  bool has_bound_ranks() const override { return is_bound; }

  void prepare(const tune::Series& /*series*/, Bytes bytes) override {
    if (now_ > interrupt_at) throw Interruption();
    bytes_ = bytes;
    warm_.clear();
  }

  std::vector<bench::Timing> time(std::span<const tune::Candidate> candidates, int rounds,
                                  int steady_calls) override {
    std::vector<bench::Timing> timings(candidates.size());
    for (int round = 0; round < rounds; ++round) {
      // Now and then the whole machine changes its pace.
      if (random_() % 50 == 0) drift_ = 3 - drift_;
      for (std::size_t index = 0; index < candidates.size(); ++index) {
        const tune::Candidate& candidate = candidates[index];
        const double usual = (1e-3 + static_cast<double>(bytes_) * 1e-8) /
                             (steady_calls != 0 && steady_speed ? steady_speed : speed_)(candidate, bytes_);
        const double cold = warm_.insert(candidate).second ? 3 : 1;
        now_ += timings[index].seconds.emplace_back(usual * cold * drift_ * noise_(random_));
        timings[index].is_right = !is_wrong(candidate, bytes_);
      }
    }
    return timings;
  }

  std::function<bool(const tune::Candidate&, Bytes)> is_wrong = [](const tune::Candidate&, Bytes) {
    return false;
  };
  Speed steady_speed;  ///< if a long loop differs from a burst
  bool is_bound = true;
  double interrupt_at = 1e9;

 private:
  Speed speed_;
  std::lognormal_distribution<> noise_;
  std::mt19937 random_{7};
  std::set<tune::Candidate> warm_;
  Bytes bytes_ = 0;
  double drift_ = 1;
  double now_ = 0;
};

}  // namespace tutti::test
