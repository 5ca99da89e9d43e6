// Times the choices of several rule sets on a simulated cluster. See docs/simulation.md.

#include <CLI/CLI.hpp>
#include <cmath>
#include <format>
#include <map>
#include <numeric>
#include <print>

#include "bench/fat_tree.hpp"
#include "coll_base/rules/files.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti::bench {
namespace {

struct Options {
  std::vector<std::string> contenders;
  std::vector<Collective> collectives{global_collectives.begin(), all_collectives.end()};
  std::vector<int> nodes;
  std::vector<int> ppn;
  std::vector<Bytes> bytes;
  bool simgrid = false;
  bool names = false;
  double cliff = 0;
  std::uint64_t step_budget = 20'000'000;
  Machine machine;
};

struct Cell {
  Collective collective;
  int nodes;
  int ppn;
  Bytes bytes;

  auto operator<=>(const Cell&) const = default;
  std::string spell() const {
    return std::format("{:<21}{:>6} x {:<4}{:>8}", name_of(collective), nodes, ppn, spell_size(bytes));
  }
};

Rules load(const std::string& contender) {
  if (contender == "defaults") return {};
  const bool is_inline = contender.find("->") != std::string::npos;
  const RuleFile file = is_inline ? load_rule_text(contender, "argument") : load_rule_file(contender);
  if (file.has_errors) throw std::invalid_argument(file.messages);
  return file.rules;
}

std::string spell_decision(const Decision& decision) {
  std::string text;
  for (const Rule* rule : {decision.whole, decision.intra, decision.inter}) {
    if (rule != nullptr) text += (text.empty() ? "" : " / ") + spell(*rule->algorithm, rule->parameters);
  }
  return text;
}

class Simulation {
 public:
  explicit Simulation(const Options& options) : options_(options) {
    for (const std::string& contender : options.contenders) rules_.push_back(load(contender));
    log_ratios_.resize(rules_.size());
  }

  void run() {
    std::print("Simulated microseconds; '-' where the plans exceed the budget or the choice is 'stock'.\n");
    for (const Collective collective : options_.collectives) {
      const std::vector<Bytes> sizes =
          collective == Collective::barrier ? std::vector<Bytes>{0} : options_.bytes;
      for (const int nodes : options_.nodes) {
        for (const int ppn : options_.ppn) {
          const Layout layout = layout_of({nodes, ppn, nodes * ppn});
          for (const Bytes bytes : sizes) run_cell({collective, nodes, ppn, bytes}, layout);
        }
      }
    }
    for (std::size_t other = 1; other < rules_.size(); ++other) {
      const std::vector<double>& logs = log_ratios_[other];
      if (logs.empty()) continue;
      std::print("{} / {}: geometric mean {:.2f}, least {:.2f}, in {}\n", options_.contenders[other],
                 options_.contenders[0], std::exp(std::reduce(logs.begin(), logs.end()) / std::ssize(logs)),
                 std::exp(*std::min_element(logs.begin(), logs.end())), count_of(logs.size(), "cell"));
    }
    if (options_.cliff > 0) print_cliffs();
  }

 private:
  std::optional<double> seconds_of(const Layout& layout, const Workload& workload) const {
    if (workload.decision.whole->algorithm->is_stock()) return std::nullopt;
    return estimate_seconds(layout, workload, options_.machine, options_.step_budget,
                            options_.simgrid ? replay_on_fat_tree : replay_on_crossbar);
  }

  void run_cell(const Cell& cell, const Layout& layout) {
    std::print("{}", cell.spell());
    Workload workload{.collective = cell.collective,
                      .bytes = cell.bytes,
                      .unit = is_reduction(cell.collective) ? std::gcd(cell.bytes, sizeof(double)) : 1};
    const int ranks = layout.shape().ranks;
    for (std::size_t contender = 0; contender < rules_.size(); ++contender) {
      workload.decision =
          Selector({&rules_[contender]}, layout.shape()).decide(query_of(call_of(workload, ranks, 0), ranks));
      const std::optional<double> seconds = seconds_of(layout, workload);
      std::print("{:>12}", seconds ? std::format("{:.1f}", *seconds * 1e6) : "-");
      if (options_.names) std::print("  {}", spell_decision(workload.decision));
      if (!seconds || *seconds == 0) continue;
      if (contender == 0) first_times_[cell] = *seconds;
      if (first_times_.contains(cell))
        log_ratios_[contender].push_back(std::log(*seconds / first_times_[cell]));
    }
    std::print("\n");
    std::fflush(stdout);
  }

  /// A job that grows by some factor should take no less time, and at most that factor more. With a block for
  /// each rank, all ranks together move its square more.
  template <class Number>
  void print_cliffs_along(Number Cell::* axis, const std::vector<Number>& values) const {
    for (const auto& [cell, seconds] : first_times_) {
      const auto value = std::find(values.begin(), values.end(), cell.*axis);
      if (values.end() - value < 2) continue;
      Cell next = cell;
      next.*axis = value[1];
      if (!first_times_.contains(next)) continue;
      const double change = first_times_.at(next) / seconds;
      const double factor = static_cast<double>(value[1]) / static_cast<double>(value[0]);
      const double growth = next.bytes != cell.bytes || is_vector(cell.collective) ? factor : factor * factor;
      if (change > options_.cliff * growth || change * options_.cliff < 1) {
        std::print("cliff {:.2f}: {} to {} x {} {}\n", change, cell.spell(), next.nodes, next.ppn,
                   spell_size(next.bytes));
      }
    }
  }

  void print_cliffs() const {
    print_cliffs_along(&Cell::bytes, options_.bytes);
    print_cliffs_along(&Cell::ppn, options_.ppn);
    print_cliffs_along(&Cell::nodes, options_.nodes);
  }

  const Options& options_;
  std::vector<Rules> rules_;
  std::map<Cell, double> first_times_;
  std::vector<std::vector<double>> log_ratios_;
};

}  // namespace
}  // namespace tutti::bench

int main(int argc, char** argv) try {
  tutti::bench::Options options;
  std::map<std::string, tutti::Collective> collectives;
  for (const tutti::Collective collective : tutti::global_collectives)
    collectives.emplace(name_of(collective), collective);

  CLI::App app("Times the choices of rule sets on a simulated cluster.");
  const auto add_list = [&app](const char* name, auto& values, const char* meaning) {
    return app.add_option(name, values, meaning)->delimiter(',')->allow_extra_args(false);
  };
  app.add_option("rules", options.contenders, "'defaults', a rule file, or rules")->required();
  add_list("--collectives", options.collectives, "[all]")->transform(CLI::CheckedTransformer(collectives));
  add_list("--nodes", options.nodes, "In rising order")
      ->required()
      ->check(CLI::Range(1, tutti::bench::fat_tree_nodes));
  add_list("--ppn", options.ppn, "In rising order")->required()->check(CLI::Range(1, 1024));
  add_list("--bytes", options.bytes, "In rising order")->required()->transform(CLI::AsSizeValue(false));
  app.add_flag("--simgrid", options.simgrid, "Use SimGrid's fat tree, not the quicker crossbar");
  app.add_flag("--names", options.names, "Show each choice");
  app.add_option("--cliffs", options.cliff,
                 "List steps between neighbours beyond this factor, for the first rules");
  app.add_option("--budget", options.step_budget, "The most steps for one figure")->capture_default_str();
  app.add_option("--latency", options.machine.link_latency, "Seconds between nodes")
      ->check(CLI::PositiveNumber);
  app.add_option("--bandwidth", options.machine.link_bandwidth, "Bytes per second of a link")
      ->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  tutti::bench::Simulation(options).run();
  return 0;
} catch (const std::exception& error) {
  std::print(stderr, "simulate: {}\n", error.what());
  return 1;
}
