// Seeded random files against plain restatements of what they mean.
#include <format>
#include <set>

#include "coll_base/rules/regions.hpp"
#include "coll_base/selector.hpp"
#include "tests/fuzz/rules_invariants.hpp"
#include "tests/support/classic_file.hpp"
#include "tests/support/job.hpp"
#include "tests/unit/rule_checks.hpp"

namespace tutti::test {
namespace {

using enum Collective;

/// The parameters too; "" for the defaults and for `stock`.
std::string decision(const Selector& selector, Collective collective, Bytes bytes) {
  const Rule& rule = selector.choose({collective, Mode::blocking, bytes * selector.shape().ranks});
  return *rule.origin.source == "default.rules" || rule.algorithm->is_stock()
             ? ""
             : spell(*rule.algorithm, rule.parameters);
}

Shape filled(int ranks, int ppn) { return {(ranks + ppn - 1) / ppn, std::min(ranks, ppn), ranks}; }

template <class Entry>
const Entry& stock_walk(const std::vector<Entry>& entries, std::uint64_t value) {
  const Entry* best = &entries.front();
  for (const Entry& entry : entries) {
    if (entry.size > value) break;
    best = &entry;
  }
  return *best;
}

ClassicFile random_classic(std::mt19937& random) {
  const std::vector<ClassicFile::Choice> first_two{{0}, {1}, {2}};
  const ClassicFile::Menu menu{{allgather, {{0}, {1}, {2}, {4}}},
                               {allgatherv, first_two},
                               {allreduce, {{0}, {3}, {5, 0, 64}}},
                               {alltoall, first_two},
                               {barrier, first_two},
                               {bcast, {{0}, {2, 3, 128}, {7}}},
                               {gather, first_two},
                               {reduce_scatter, first_two},
                               {reduce_scatter_block, first_two},
                               {scatter, first_two}};
  return {random, menu, {1, 2, 3, 4, 6, 8}, {0, 1, 8, 24, 25, 64}};
}

TEST(RuleProperties, AClassicFileFiresTheRuleThatStocksWalkFinds) {
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    const ClassicFile model = random_classic(random);
    const RuleFile file = load(round % 2 == 0 ? model.text() : replaced(model.text(), "\n", " "));
    ASSERT_FALSE(file.has_errors) << file.messages;
    for (int ranks = 2; ranks <= 9; ++ranks) {
      const Selector selector({&file.rules}, filled(ranks, 4));
      for (const auto& [collective, blocks] : std::span(model.collectives).subspan(1)) {
        for (Bytes bytes = 0; bytes <= (collective == barrier ? 0 : 65); ++bytes) {
          const Bytes size =
              EnumSet{allreduce, bcast, allgatherv}.contains(collective) ? bytes : bytes * ranks;
          const Rule& rule = selector.choose({collective, Mode::blocking, bytes * ranks});
          ASSERT_EQ(*rule.origin.source == "f" ? rule.algorithm->tuned.id : 0,
                    stock_walk(stock_walk(blocks, ranks).rows, size).choice.algorithm)
              << name_of(collective) << " ranks=" << ranks << " bytes=" << bytes << '\n'
              << model.text();
        }
      }
    }
  }
}

std::string random_native(std::mt19937& random, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    const auto [collective, algorithm] =
        pick<std::pair<const char*, const char*>>(random, {{"allgather", "ring"},
                                                           {"allgather", "two_proc"},
                                                           {"allgather", "stock"},
                                                           {"allgather", "bruck"},
                                                           {"bcast", "chain fanout=2 segment=1K"},
                                                           {"bcast", "knomial radix=4 segment=0"},
                                                           {"bcast", "stock"}});
    text += collective;
    for (const Key& key : condition_keys) {
      if (random() % 3 != 0) continue;
      text += std::format(" {}={}", key.name,
                          key.is_size ? pick(random, {"..8", "9..", "4..20", "..2,16..", "12"})
                                      : pick(random, {"1", "2..", "..3", "2,4", "3..5"}));
    }
    text += std::format(" -> {}\n", algorithm);
  }
  return text;
}

void expect_same_decisions(const Rules& left, const Rules& right, int ppn, const std::string& context) {
  for (int ranks = 2; ranks <= 16; ++ranks) {
    const Selector before({&left}, filled(ranks, ppn));
    const Selector after({&right}, filled(ranks, ppn));
    for (const Collective collective : all_collectives) {
      if (std::none_of(left.begin(), left.end(),
                       [&](const Rule& rule) { return rule.collective() == collective; }))
        continue;
      for (Bytes bytes = 0; bytes <= (collective == barrier ? 0 : 32); ++bytes) {
        ASSERT_EQ(decision(before, collective, bytes), decision(after, collective, bytes))
            << name_of(collective) << " ranks=" << ranks << " ppn=" << ppn << " bytes=" << bytes << '\n'
            << context;
      }
    }
  }
}

TEST(RuleProperties, ARoundTripKeepsEveryDecision) {
  std::mt19937 random(2);
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    const std::string text = round % 6 == 0 ? random_classic(random).text() : random_native(random, 8);
    const Rules rules = load(write_native(load(text).rules)).rules;
    ASSERT_FALSE(rules.empty()) << text;
    expect_same_decisions(load(text).rules, rules, 3, text);
    expect_same_decisions(rules, load(write_stock(rules, {Format::classic, 3, 16}).text).rules, 3, text);
    const Rules from_json = load(write_stock(rules, {Format::json, 3, 16}).text).rules;
    for (const int ppn : {1, 3, 16}) expect_same_decisions(rules, from_json, ppn, text);
  }
}

TEST(RuleProperties, ARuleThatIsCalledUnreachableNeverFires) {
  std::mt19937 random(3);
  int warned = 0;
  for (int round = 0; round < 40; ++round) {
    const std::string text = random_native(random, 12);
    const RuleFile file = load(text);
    std::set<int> fired;
    for (int layout = 0; layout < 36; ++layout) {
      const int nodes = 1 + layout / 6;
      const int ppn = 1 + layout % 6;
      for (int ranks = nodes + ppn - 1; ranks <= std::min(nodes * ppn, 12); ++ranks) {
        const Selector selector({&file.rules}, {nodes, ppn, ranks});
        for (Bytes call = 0; call < 48; ++call) {
          const Rule& rule =
              selector.choose({call % 2 == 0 ? allgather : bcast, Mode::blocking, call / 2 * ranks});
          if (*rule.origin.source == "f") fired.insert(rule.origin.line);
        }
      }
    }
    for (int line = 1; line <= 12; ++line) {
      if (!says(file, std::format("f:{}:1: warning", line))) continue;
      ++warned;
      EXPECT_FALSE(fired.contains(line)) << text << file.messages;
    }
  }
  EXPECT_GT(warned, 100);
}

TEST(RuleProperties, DamagedFilesAreReadOrRefused) {
  std::mt19937 random(4);
  for (const char* name : {"native.rules", "classic.rules", "nodes.rules", "levels.han", "rules.json"}) {
    const std::string seed = read_file(source_file(std::string("tests/fuzz/seeds/") + name));
    ASSERT_FALSE(load(seed).rules.empty()) << load(seed).messages;
    for (int round = 0; round < 400; ++round) {
      std::string text = seed;
      for (auto edits = 1 + random() % 3; edits > 0; --edits) {
        const std::size_t at = random() % text.size();
        const std::string piece = seed.substr(random() % seed.size(), round % 4);
        text.replace(at, random() % 4, piece);
      }
      ASSERT_EQ(broken_invariant(text, {}), "") << text;
    }
  }
}

}  // namespace
}  // namespace tutti::test
