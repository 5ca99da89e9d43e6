#include "cli/measure_options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <format>
#include <map>
#include <memory>

#include "cli/bench/selection.hpp"
#include "coll_base/rules/sources.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti::cli {
namespace {

using Words = std::vector<std::string>;

constexpr int most_calls = 100'000;

/// CLI::Range lets "nan" through.
std::string is_duration(const std::string& word) {
  const double value = std::strtod(word.c_str(), nullptr);
  return std::isfinite(value) && value >= 0 ? "" : "expected a time of 0 or more";
}

/// One word for each use of the option, so that it does not swallow the collectives that follow it.
template <class Value>
CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<Value>& values,
                      const std::string& help) {
  return command.add_option(name, values, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->capture_default_str();
}

/// Reports what `read` refuses as a mistake in the command line.
template <class Read>
void validate(const Read& read) try {
  read();
} catch (const std::invalid_argument& error) {
  throw CLI::ValidationError(error.what());
}

struct CellWords {
  Words collectives{};
  Words modes;
  Words sizes;
  int factor = 8;
  std::string memory = spell_size(bench::default_memory);

  void add_to(CLI::App& command) {
    command.add_option("collectives", collectives, "Such as allreduce or ibcast (default: all)")
        ->delimiter(',');
    add_list(command, "--modes", modes, "For collectives named without i or _init")
        ->check(CLI::IsMember(modes));
    add_list(command, "--sizes", sizes, "Bytes in the vector or in one block: sizes, or ranges A..B");
    command.add_option("--factor", factor, "The step between the sizes of a range")
        ->check(CLI::Range(2, 1 << 20))
        ->capture_default_str();
    command.add_option("--memory", memory, "The most that one rank's buffers may take")
        ->capture_default_str();
  }

  std::vector<bench::Cell> cells() const {
    std::vector<Mode> chosen;
    for (const std::string& mode : modes) chosen.push_back(find_name<Mode>(mode_names, mode).value());
    return bench::cells_of(bench::calls_from(collectives, chosen), bench::sizes_from(sizes, factor));
  }
};

void add_variations(CLI::App& command, bench::Variation& variation) {
  CLI::App& group = *command.add_option_group("Variations");
  group.add_flag("--in-place", variation.in_place, "Pass MPI_IN_PLACE where MPI allows it");
  group.add_flag("--strided", variation.strided, "Use a datatype with a hole after each element");
  group.add_flag("--user-op", variation.user_operation, "Reduce with a user operation");
  auto* uneven = group.add_flag("--uneven", variation.uneven,
                                "Give the v and w forms blocks of 0.5 and 1.5 times the size");
  group.add_flag("--sparse", variation.sparse, "Leave most blocks of the v and w forms empty");
  group.add_flag("--fresh", variation.fresh_buffers, "Allocate new buffers for every call");
  auto* vary =
      group.add_flag("--vary", variation.varies, "Draw each call's sizes, from 0.5 to 1.5 times the size")
          ->excludes(uneven);
  group.add_option("--seed", variation.seed, "For those sizes")->needs(vary)->capture_default_str();
  group.add_option_function<std::string>(
      "--cold",
      [&variation](const std::string& size) {
        validate([&] { variation.evicted = bench::size_from(size); });
      },
      "Write this many bytes before each sample, to empty the caches");
  auto* communicators = group
                            .add_option("--communicators", variation.communicators,
                                        "Live communicators, which take the calls in turn")
                            ->check(CLI::Range(1, most_calls));
  auto* outstanding =
      group.add_option("--outstanding", variation.outstanding, "Requests to start before waiting")
          ->check(CLI::Range(1, most_calls));
  auto* cycle = group.add_flag("--cycle", variation.cycles, "Time MPI_Comm_dup, the call and MPI_Comm_free")
                    ->excludes(outstanding, communicators);
  group.add_flag("--split", variation.splits, "Time MPI_Comm_split, the call and MPI_Comm_free")
      ->excludes(cycle, outstanding, communicators);
  group.add_option("--lifetime", variation.lifetime, "Calls on each communicator of --cycle or --split")
      ->check(CLI::Range(1, most_calls));
  auto* overlap =
      group.add_option("--overlap", variation.overlap_us, "Microseconds to compute before waiting")
          ->check(is_duration);
  group.add_option("--polls", variation.polls, "Calls of MPI_Testall during that computation")
      ->check(CLI::Range(0, most_calls))
      ->needs(overlap);
  group.add_option("--root", variation.root, "A fixed root (default: it moves within a sample)")
      ->check(CLI::NonNegativeNumber);
  group.add_option("--batch", variation.batch, "Calls in a sample (default: 16 up to 4K, else 1)")
      ->check(CLI::Range(1, most_calls));
}

void require_valid_rules(const std::string& rules) {
  if (rules.size() > bench::longest_inline_rules) {
    throw std::invalid_argument(
        std::format("--rules takes at most {} characters", bench::longest_inline_rules));
  }
  const LoadedRules loaded = load_inline_rules(rules, "--rules");
  if (loaded.has_errors) throw std::invalid_argument(loaded.messages);
  if (loaded.rules.empty()) throw std::invalid_argument("--rules needs at least one rule");
}

void require_sense(const bench::Options& options) {
  const bench::Variation& variation = options.variation;
  if (variation.lifetime > 1 && !variation.makes_communicators())
    throw std::invalid_argument("--lifetime needs --cycle or --split");
  if (!variation.varies && std::ranges::contains(options.contenders, "repeated"))
    throw std::invalid_argument("the contender repeated needs --vary");
  const bool mixes_libraries = std::ranges::any_of(options.contenders, bench::is_served_by_tutti) &&
                               !std::ranges::all_of(options.contenders, bench::is_served_by_tutti);
  if (variation.splits && (mixes_libraries || !options.rules.empty())) {
    throw std::invalid_argument(
        "MPI_Comm_split drops the info that tells contenders apart. With --split, run --contenders stock and "
        "--contenders tutti as two jobs, without --rules");
  }
}

struct BenchWords {
  CellWords cells{.modes = {mode_names.begin(), mode_names.end()}, .sizes = {"8..128M"}};
  std::string format = "table";
  bench::Options options;
};

void add_bench_options(CLI::App& command, bool has_tutti, ExitCode& code, BenchAction action) {
  static const std::map<std::string, bench::Format> formats{
      {"table", bench::Format::table}, {"csv", bench::Format::csv}, {"json", bench::Format::json}};
  const auto words = std::make_shared<BenchWords>();
  bench::Options& options = words->options;
  words->cells.add_to(command);

  options.contenders = has_tutti ? Words{"stock", "tutti"} : Words{"stock"};
  add_list(command, "--contenders", options.contenders,
           "The first is the baseline; control is stock once more; repeated is Tutti on sizes that it has "
           "just seen")
      ->check(CLI::IsMember(has_tutti ? Words{"stock", "tutti", "control", "repeated"}
                                      : Words{"stock", "control"}));
  if (has_tutti) {
    command.add_option("--rules", options.rules, "One more contender: Tutti with these inline rules first")
        ->allow_extra_args(false);
  }
  command.add_option("--time", options.cell_ms, "Milliseconds to spend on a cell")
      ->check(is_duration)
      ->capture_default_str();
  command.add_option("--min-rounds", options.fewest_rounds, "Samples of each contender, even if time is up")
      ->check(CLI::Range(1, most_calls))
      ->capture_default_str();
  command.add_option("--max-rounds", options.most_rounds, "The most samples of each contender")
      ->check(CLI::Range(1, most_calls))
      ->capture_default_str();
  command
      .add_option("--longest-call", options.longest_call_ms,
                  "Leave out sizes that would take more milliseconds")
      ->check(is_duration)
      ->capture_default_str();
  command.add_option("--format", words->format)->check(CLI::IsMember(formats))->capture_default_str();
  command.add_option("-o,--output", options.output, "Write to this file, and show the table as well");
  add_variations(command, options.variation);

  command.callback([words, &options, &code, action = std::move(action)] {
    validate([&] {
      options.cells = words->cells.cells();
      options.memory = bench::size_from(words->cells.memory);
      options.format = formats.at(words->format);
      std::for_each(options.rules.begin(), options.rules.end(), require_valid_rules);
      require_sense(options);
    });
    code = action(options);
  });
}

struct TuneWords {
  // Persistent requests run the nonblocking calls' plans, and take their rules.
  CellWords cells{.modes = {"blocking", "nonblocking"}, .sizes = {"8..16M"}};
  tune::Options options;
};

std::string algorithm_name(const std::string& word) {
  const std::string name = normal_name(word);
  std::vector<std::string_view> known;
  for (const Collective collective : all_collectives) {
    const Algorithm* found = find_algorithm(collective, Level::whole, name);
    if (found != nullptr && found->has_plans()) return name;
    for (const Algorithm& algorithm : algorithms_of(collective)) {
      if (algorithm.has_plans()) known.push_back(algorithm.name);
    }
  }
  throw std::invalid_argument(
      std::format("cannot tune the algorithm {}; {}", quote(word), suggest(name, known)));
}

void finish(TuneWords& words) {
  tune::Options& options = words.options;
  options.cells = words.cells.cells();
  options.memory = bench::size_from(words.cells.memory);
  if (options.output.empty()) throw std::invalid_argument("--output needs a file name");
  if (options.measurements.empty()) options.measurements = options.output + ".json";
  for (std::string& name : options.search.algorithms) name = algorithm_name(name);
  for (const bench::Cell& cell : options.cells) {
    if (cell.mode == Mode::persistent) {
      throw std::invalid_argument("persistent calls take the nonblocking calls' rules, so tune those");
    }
    if (cell.bytes == 0 && cell.collective != Collective::barrier) {
      throw std::invalid_argument("a call of 0 bytes runs no algorithm");
    }
  }
}

}  // namespace

void add_tune_command(CLI::App& app, ExitCode& code, TuneAction action) {
  CLI::App& command =
      *app.add_subcommand("tune", "Measure this allocation and write a rule file (under mpirun)");
  const auto words = std::make_shared<TuneWords>();
  tune::Options& options = words->options;
  command.add_option("-o,--output", options.output, "The rule file to write")->required();
  command
      .add_option("--budget", options.search.budget_seconds,
                  "Seconds to measure for; 0 only writes the rules")
      ->check(is_duration)
      ->capture_default_str();
  words->cells.add_to(command);
  add_list(command, "--nodes", options.nodes, "Node counts (default: powers of two, and all)")
      ->check(CLI::PositiveNumber);
  add_list(command, "--ppn", options.ppn, "Ranks per node (default: powers of two, and all)")
      ->check(CLI::PositiveNumber);
  add_list(command, "--algorithms", options.search.algorithms, "Try only these beside the default");
  command.add_option("--profile", options.profile, "Tune the calls that take the time in this profile")
      ->excludes("--sizes", "--factor");
  command.add_option("--measurements", options.measurements, "Where to keep them (default: OUTPUT.json)");
  command.add_option("--merge", options.merged, "Take in the measurements of another run")
      ->allow_extra_args(false);
  command.add_flag("--restart", options.restart, "Discard the measurements of earlier runs");
  command.add_flag("!--no-stock", options.search.times_stock, "Do not time stock as the yardstick");
  command.add_flag("--exhaustive", options.search.exhaustive, "Time every candidate in full at every size");

  command.callback([words, &code, action = std::move(action)] {
    validate([&] { finish(*words); });
    code = action(words->options);
  });
}

void add_bench_command(CLI::App& app, ExitCode& code, BenchAction action) {
  add_bench_options(*app.add_subcommand("bench", "Time Tutti beside stock Open MPI (under mpirun)"), true,
                    code, std::move(action));
}

ExitCode run_peer_program(int argc, char** argv, BenchAction action) {
  CLI::App app("The timing loop of `tutti bench`, for any MPI library.");
  ExitCode code = ExitCode::fine;
  add_bench_options(app, false, code, std::move(action));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitCode::fine : ExitCode::usage;
  }
  return code;
}

}  // namespace tutti::cli
