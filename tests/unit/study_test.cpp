// `auto` without MPI: each rank has a study of its own, and a clock that the test sets.
#include "coll_base/study.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <functional>
#include <random>
#include <set>

#include "coll_base/rules/sources.hpp"
#include "coll_base/selector.hpp"

namespace tutti {
namespace {

class Ensemble {
 public:
  /// What a rank's clock shows for a call, if the candidate alone takes `seconds`.
  using Clock = std::function<double(int rank, int call, double seconds)>;

  /// `costs` are the candidates' times in milliseconds.
  explicit Ensemble(std::vector<double> costs, Collective collective = Collective::allreduce,
                    bool may_inherit = false)
      : milliseconds(std::move(costs)),
        candidates_{{collective}, {}, {1 << 20}, std::vector<Decision>(milliseconds.size()), 1} {
    for (int rank = 0; rank < ranks; ++rank) studies_.emplace_back(candidates_, may_inherit);
  }

  /// Returns the time that the calls take, over that of the fastest candidate.
  double run(int calls, const Clock& clock = [](int, int, double seconds) { return seconds; }) {
    double spent = 0;
    for (int call = 0; call < calls; ++call) {
      while (studies_[0].is_due()) meet();
      std::vector<int> chosen;
      for (int rank = 0; rank < ranks; ++rank) {
        EXPECT_FALSE(studies_[rank].is_due());
        const Study::Turn turn = studies_[rank].take_turn();
        chosen.push_back(turn.candidate);
        if (turn.ticket != 0)
          studies_[rank].record(turn.ticket,
                                clock(rank, call, milliseconds[turn.candidate] * 1e-3 * noise_(random_)));
      }
      EXPECT_EQ(chosen, std::vector(ranks, chosen[0])) << "call " << call;
      spent += milliseconds[chosen[0]];
    }
    return spent / calls / std::ranges::min(milliseconds);
  }
  int favourite() const { return studies_[0].favourite(); }
  double draw() { return std::uniform_real_distribution()(random_); }

  static constexpr int ranks = 5;
  std::vector<double> milliseconds;
  std::array<std::optional<int>, ranks> inherited{};
  int races = 0;

 private:
  void meet() {
    List<double> maxima = studies_[0].figures(inherited[0]);
    for (int rank = 1; rank < ranks; ++rank)
      std::ranges::transform(maxima, studies_[rank].figures(inherited[rank]), maxima.begin(),
                             std::ranges::max);
    for (Study& study : studies_)
      races += study.conclude(maxima) == Study::News::race_begins && &study == &studies_[0];
  }

  Candidates candidates_;
  std::deque<Study> studies_;
  std::mt19937 random_{3};
  std::lognormal_distribution<> noise_{0, 0.1};
};

TEST(Study, FindsTheFastestWithinFiveHundredCalls) {
  for (const Collective collective : {Collective::allreduce, Collective::bcast}) {
    Ensemble ensemble({1, 1.3, 0.95, 0.7, 2, 0.9}, collective);
    ensemble.run(500);
    EXPECT_NEAR(ensemble.run(100), 1, 1e-9);
  }
}

TEST(Study, CostsLittleWhereTheStartIsBest) {
  EXPECT_EQ(Ensemble({1, 1.2, 1.5, 1.5}).run(100), 1);
  EXPECT_LT(Ensemble({1, 1.2, 1.5, 1.5}).run(1000), 1.02);
  EXPECT_LT(Ensemble({1, 1.2, 1.5, 1.5}).run(100'000), 1.001);
}

TEST(Study, LeavesCallsAloneThatTakeNoRealTime) {
  Ensemble ensemble({2e-4, 1e-4});
  ensemble.run(5000);
  EXPECT_EQ(ensemble.races, 0);
}

TEST(Study, ChangesOnlyForAClearGain) {
  Ensemble ensemble({1, 0.99, 1, 1.01});
  ensemble.run(50'000, [&](int, int, double seconds) { return seconds * (1 + ensemble.draw()); });
  EXPECT_EQ(ensemble.favourite(), 0);
}

TEST(Study, IsNotFooledByALateRank) {
  for (const auto& [other, winner] : {std::pair{0.7, 1}, {1.1, 0}}) {
    Ensemble ensemble({1, other});
    ensemble.run(500, [&](int rank, int, double seconds) {
      return seconds + (rank == 3 ? 0 : 0.05 * ensemble.draw());
    });
    EXPECT_EQ(ensemble.favourite(), winner);
  }
}

TEST(Study, IsNotFooledByANoisySpell) {
  for (int start = 120; start < 260; start += 4) {
    Ensemble ensemble({1, 1.15, 1.2});
    ensemble.run(500, [&](int, int call, double seconds) {
      return seconds * (call >= start && call < start + 30 ? 5 : 1);
    });
    EXPECT_EQ(ensemble.favourite(), 0) << start;
  }
}

TEST(Study, LooksAgainRarely) {
  Ensemble ensemble({1, 2});
  ensemble.run(1000);
  ensemble.milliseconds = {2, 1};
  ensemble.run(100'000);
  EXPECT_EQ(ensemble.favourite(), 1);
  EXPECT_LE(ensemble.races, 4);
}

TEST(Study, InheritsOnlyWhatAllRanksKnow) {
  for (const bool all_know : {true, false}) {
    Ensemble ensemble({1, 2, 0.5}, Collective::allreduce, true);
    ensemble.inherited = {2, 2, 2, 2, all_know ? std::optional(2) : std::nullopt};
    ensemble.run(10);
    EXPECT_EQ(ensemble.favourite(), all_know ? 2 : 0);
  }
}

TEST(Candidates, AreFewAndAUsersStageStays) {
  const Rules rules = load_inline_rules("allgather,allreduce level=inter -> ring", "site").rules;
  const Selector selector({&rules}, {8, 4, 32});
  for (const Collective collective : all_collectives) {
    for (Bytes bytes = 1; bytes < Bytes{1} << 32; bytes *= 4) {
      const Decision& start =
          selector.decide({collective, Mode::blocking, has_common_size(collective) ? 32 * bytes : 0});
      const std::vector<Decision> all =
          start.candidates != nullptr ? start.candidates->decisions : std::vector{start};
      EXPECT_LE(all.size(), collective == Collective::allreduce ? 1 : 6);
      for (const Decision& each : all) {
        EXPECT_TRUE(each.whole->algorithm->has_plans());
        if (each.inter != nullptr &&
            (collective == Collective::allgather || collective == Collective::allreduce)) {
          EXPECT_EQ(*each.inter->origin.source, "site");
        }
      }
    }
  }
}

TEST(DefaultRules, AreFewAndEndInAuto) {
  std::set<int> lines;
  for (const Rule& rule : default_rules()) lines.insert(rule.origin.line);
  EXPECT_LE(lines.size(), 50);
  EXPECT_TRUE(default_rules().back().algorithm->is_auto);
}

}  // namespace
}  // namespace tutti
