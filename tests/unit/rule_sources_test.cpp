#include <map>

#include "coll_base/selector.hpp"
#include "tests/support/job.hpp"
#include "tests/unit/rule_checks.hpp"

namespace tutti::test {
namespace {

using Settings = std::map<std::string, std::string>;

JobRules load_job(const Settings& settings) {
  return load_job_rules(
      [&](const std::string& component, const std::string& name) -> std::optional<std::string> {
        const auto found = settings.find(component + '_' + name);
        return found == settings.end() ? std::nullopt : std::optional(found->second);
      });
}

Rule bcast_rule(const Settings& settings, Bytes bytes = 8, Mode mode = Mode::blocking) {
  const JobRules job = load_job(settings);
  return Selector({&job.loaded.rules}, {.nodes = 2, .ppn = 2, .ranks = 4})
      .choose({Collective::bcast, mode, bytes * 4});
}

class RuleSources : public testing::Test {
 protected:
  Folder folder;
  const std::string native = folder.write("native", "bcast -> binomial\n");
  /// The defaults below 64 bytes, then the chain.
  const std::string classic = folder.write("classic", "1\n7\n1\n2\n2\n0 0 0 0\n64 2 0 0\n");
};

TEST_F(RuleSources, TheFirstSourceWins) {
  Settings settings{{"tutti_rules", "bcast -> knomial"},
                    {"tuned_bcast_algorithm", "3"},
                    {"tutti_rules_filename", native},
                    {"tuned_dynamic_rules_filename", classic}};
  for (const auto& [setting, origin] : std::vector<std::pair<std::string, std::string>>{
           {"tutti_rules", "coll_tutti_rules"},
           {"tuned_bcast_algorithm", "coll_tuned_bcast_algorithm"},
           {"tutti_rules_filename", native + ":1"},
           {"tuned_dynamic_rules_filename", classic + ":7"}}) {
    EXPECT_EQ(bcast_rule(settings, 64).origin.spell(), origin);
    settings.erase(setting);
  }
}

TEST_F(RuleSources, AlgorithmZeroMeansTheDefaultsAndNotALaterFile) {
  const std::string fallback = bcast_rule({}).origin.spell();
  const Settings two_files{{"tutti_rules_filename", classic}, {"tuned_dynamic_rules_filename", native}};
  EXPECT_EQ(bcast_rule(two_files).origin.spell(), fallback);
  EXPECT_EQ(bcast_rule(two_files, 8, Mode::nonblocking).origin.spell(), native + ":1");
  const Settings libnbc{{"libnbc_dynamic_rules_filename", classic}, {"tuned_dynamic_rules_filename", native}};
  EXPECT_EQ(*bcast_rule(libnbc, 8, Mode::persistent).origin.source, "default.rules");
  EXPECT_EQ(bcast_rule(libnbc).origin.spell(), native + ":1");
}

TEST_F(RuleSources, AFormatSettingIsForItsOwnFile) {
  const JobRules job =
      load_job({{"tutti_rules_filename", classic},
                {"tuned_dynamic_rules_filename", folder.write("nodes", "1 9 1 1 1 2 1 0 1 0 0")},
                {"tuned_dynamic_rules_fileformat", "1"}});
  EXPECT_EQ(job.loaded.messages, "");
  EXPECT_EQ(job.loaded.rules.size(), 2U);
}

TEST_F(RuleSources, HansFileHandsCallsToTunedsFile) {
  const std::string han = folder.write("han", "1\nbcast\n1\n2\n1\n1\n3\n0 han\n128 tuned\n256 adapt\n");
  const Settings settings{{"han_dynamic_rules_filename", han}, {"tuned_dynamic_rules_filename", classic}};
  EXPECT_EQ(bcast_rule(settings, 64).origin.spell(), han + ":8");
  EXPECT_EQ(bcast_rule(settings, 128).origin.spell(), classic + ":7");
  EXPECT_EQ(*bcast_rule(settings, 256).origin.source, "default.rules");
  EXPECT_TRUE(load_job(settings).hidden_from.empty());
}

TEST_F(RuleSources, ForcedAlgorithmsTakeTheirSettings) {
  const Rule chain =
      bcast_rule({{"tuned_bcast_algorithm", "chain"}, {"tuned_bcast_algorithm_segmentsize", "8k"}});
  EXPECT_EQ(spell(chain).find("bcast mode=blocking -> chain"), 0U);
  EXPECT_EQ(chain.parameters[Parameter::fanout], 4U);
  EXPECT_EQ(chain.parameters[Parameter::segment], 8192U);
  EXPECT_EQ(bcast_rule({{"tuned_bcast_algorithm", "2"}, {"tuned_bcast_algorithm_chain_fanout", "2"}})
                .parameters[Parameter::fanout],
            2U);
  EXPECT_EQ(bcast_rule({{"tuned_bcast_algorithm", "7"}, {"tuned_bcast_algorithm_knomial_radix", "3"}})
                .parameters[Parameter::radix],
            3U);
  const JobRules alltoall =
      load_job({{"tuned_alltoall_algorithm", "linear_sync"}, {"tuned_alltoall_algorithm_max_requests", "5"}});
  EXPECT_EQ(alltoall.loaded.rules.at(0).parameters[Parameter::requests], 5U);

  Settings libnbc{{"libnbc_ibcast_algorithm", "4"}, {"libnbc_ibcast_knomial_radix", "5"}};
  EXPECT_EQ(bcast_rule(libnbc, 8, Mode::nonblocking).parameters[Parameter::radix], 5U);
  EXPECT_EQ(*bcast_rule(libnbc).origin.source, "default.rules");
  libnbc["libnbc_ibcast_knomial_radix"] = "1";
  EXPECT_EQ(bcast_rule(libnbc, 8, Mode::nonblocking).algorithm->libnbc.name, "linear");
}

TEST_F(RuleSources, AWrongSourceIsLeftOutAndTheOthersStay) {
  EXPECT_TRUE(load_job({{"tuned_bcast_algorithm", "ignore"}, {"tutti_rules", ""}}).sources.empty());
  EXPECT_TRUE(is_accepted(load_job({{"tuned_bcast_algorithm", "42"}}).loaded, "no algorithm 42"));
  EXPECT_TRUE(is_refused(load_job({{"tuned_bcast_algorithm", "chian"}}).loaded, "did you mean 'chain'?"));
  EXPECT_TRUE(is_refused(
      load_job({{"tuned_dynamic_rules_filename", classic}, {"tuned_dynamic_rules_fileformat", "7"}}).loaded,
      "expected 0 (classic)"));
  const Settings settings{{"tutti_rules", "bcast -> chain; x"},
                          {"tutti_rules_filename", folder.path("none")},
                          {"tuned_dynamic_rules_filename", native}};
  EXPECT_TRUE(load_job(settings).loaded.has_errors);
  EXPECT_EQ(bcast_rule(settings).origin.spell(), native + ":1");
}

TEST_F(RuleSources, StocksSwitchTurnsOffOnlyStocksRules) {
  const JobRules off = load_job({{"tuned_use_dynamic_rules", "false"},
                                 {"tuned_bcast_algorithm", "3"},
                                 {"tuned_dynamic_rules_filename", classic}});
  EXPECT_TRUE(off.loaded.rules.empty());
  EXPECT_TRUE(is_accepted(off.loaded, "coll_tuned_use_dynamic_rules: warning: it is off"));
  EXPECT_EQ(load_job({{"tuned_use_dynamic_rules", "0"}, {"tuned_dynamic_rules_filename", native}})
                .loaded.rules.size(),
            1U);
}

TEST_F(RuleSources, HidesFromStockWhatItWouldMisread) {
  const auto is_hidden = [this](std::string_view text) {
    return !load_job({{"tuned_dynamic_rules_filename", folder.write("file", text)}}).hidden_from.empty();
  };
  EXPECT_FALSE(is_hidden("1 7 1 2 1 0 6 0 0"));
  for (const char* text :
       {"bcast -> chain", "{\"collectives\": {}}", "1 7 1 1 1 2 1 0 6 0 0", "1 7 1 2 1 0 chain 0 0",
        "1 7 1 2 1 0 42 0 0", "1 2 1 2 1 0 7 0 0", "1 7 1 2 1 0 6 0 8k", "1 7 1 2 1 0 6 0 0.5"}) {
    EXPECT_TRUE(is_hidden(text)) << text;
  }
}

TEST_F(RuleSources, RanksCompareRulesAndNotPaths) {
  const auto identity = [](const std::string& path) {
    return load_job({{"tutti_rules_filename", path}}).sources.at(0).identity;
  };
  EXPECT_EQ(identity(native), identity(folder.write("copy", "# the same\r\nBCAST -> binomial")));
  EXPECT_NE(identity(native), identity(folder.write("other", "bcast bytes=1.. -> binomial")));
  EXPECT_NE(identity(folder.write("empty", "")), identity(folder.path("none")));
  EXPECT_EQ(
      load_job({{"tutti_rules_filename", native}, {"tuned_dynamic_rules_filename", native}}).sources.size(),
      1U);
}

}  // namespace
}  // namespace tutti::test
