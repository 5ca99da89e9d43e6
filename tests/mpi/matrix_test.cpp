// Every entry of the catalogue, at every level, with a spread of parameters, in all three modes.

#include <chrono>
#include <cmath>
#include <format>
#include <thread>

#include "tests/mpi/rule_variants.hpp"
#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

/// Hands rank `from`'s values to all others, without a collective.
template <class T>
void tell_everyone(std::vector<T>& values, int from) {
  const int bytes = static_cast<int>(values.size() * sizeof(T));
  if (rank_in(world()) != from) {
    MPI_Recv(values.data(), bytes, MPI_BYTE, from, 0, world(), MPI_STATUS_IGNORE);
    return;
  }
  for (int to = 0; to < size_of(world()); ++to) {
    if (to != from) MPI_Send(values.data(), bytes, MPI_BYTE, to, 0, world());
  }
}

/// The test hosts share one clock.
void expect_barrier_waits_for_root(const Case& wanted, MPI_Comm comm) {
  using Clock = std::chrono::steady_clock;
  Call call(wanted, comm);
  for (int round = 0; round < 2; ++round) {
    if (rank_in(comm) == wanted.root) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::vector entered{Clock::now()};
    call.start();
    expect_right(call);
    const auto left = Clock::now();
    tell_everyone(entered, wanted.root);
    EXPECT_TRUE(left >= entered[0]) << describe(wanted) << ": left before the root came";
  }
}

/// Rounding depends on the order of these sums.
void expect_same_bits_everywhere(MPI_Comm comm, int count) {
  std::vector<double> terms(count);
  for (int i = 0; i < count; ++i) terms[i] = std::tan(1.0 + i + 0.37 * rank_in(comm));
  std::vector<double> first(count);
  std::vector<double> again(count);
  MPI_Allreduce(terms.data(), first.data(), count, MPI_DOUBLE, MPI_SUM, comm);
  MPI_Allreduce(terms.data(), again.data(), count, MPI_DOUBLE, MPI_SUM, comm);
  EXPECT_TRUE(first == again) << "two calls with " << count << " doubles differ";
  tell_everyone(again, 0);
  EXPECT_TRUE(first == again) << "a sum of " << count << " doubles differs from rank 0's";
}

class MatrixTest : public testing::Test {
 public:
  MatrixTest(const Algorithm& algorithm, Level level) : algorithm_(algorithm), level_(level) {}

 private:
  void TestBody() override {
    for (const Spread spread : all_spreads) {
      if (spread == Spread::presets || level_ != Level::whole || !algorithm_.parameters.empty()) run(spread);
    }
  }

  void run(Spread spread) {
    const Collective collective = algorithm_.collective;
    std::string rules = rule_for(algorithm_, level_, spread);
    if (level_ != Level::whole) {
      rules += ';' + rule_for(*find_algorithm(collective, Level::whole, "han"), Level::whole, spread);
    }
    announce(rules);
    const Communicator comm = duplicate(world(), rules);
    const int ranks = size_of(comm);
    const std::uint64_t seed = mix(&algorithm_ - algorithms_of(collective).data(), index_of(collective),
                                   index_of(level_), index_of(spread));
    const int first_root = Random(seed).below(ranks);

    for (int i = 0; i < options().cases; ++i, ++case_number_) {
      if (options().only_case.value_or(case_number_) != case_number_) continue;
      Random random(mix(seed, i));
      Case drawn =
          random_case(random, collective, all_modes[i % all_modes.size()], ranks, most_units(spread));
      drawn.root = (first_root + i) % ranks;
      // The first case is one that no rule is passed over for.
      if (i == 0) drawn = {.collective = collective, .units = 37, .root = drawn.root};
      run_numbered(drawn, comm, std::format("--case={} [{}]", case_number_, rules));
    }
    if (collective == Collective::allreduce && !options().only_case) {
      for (const int count : {3, most_units(spread)}) expect_same_bits_everywhere(comm, count);
    }
  }

  static void run_numbered(const Case& wanted, MPI_Comm comm, const std::string& label) {
    SCOPED_TRACE(label);
    if (wanted.collective != Collective::barrier) return run_case(wanted, comm, label);
    announce(label + ' ' + describe(wanted));
    expect_barrier_waits_for_root(wanted, comm);
  }

  const Algorithm& algorithm_;
  Level level_;
  int case_number_ = 0;
};

}  // namespace

void register_matrix() {
  for (const Collective collective : global_collectives) {
    for (const Algorithm& algorithm : algorithms_of(collective)) {
      for (const Level level : all_levels) {
        // Stock has faults of its own; another test shows that calls reach it.
        if (!algorithm.levels.contains(level) || !algorithm.has_plans()) continue;
        const std::string suite = std::format("Matrix/{}/{}", name_of(level), name_of(collective));
        testing::RegisterTest(suite.c_str(), std::string(algorithm.name).c_str(), nullptr, nullptr, __FILE__,
                              __LINE__, [&algorithm, level] { return new MatrixTest(algorithm, level); });
      }
    }
  }
}

}  // namespace tutti::test
