// The options of `explain`, `list` and `verify`.

#include <CLI/CLI.hpp>
#include <format>
#include <print>
#include <thread>

#include "cli/commands.hpp"
#include "cli/explain.hpp"
#include "cli/list.hpp"
#include "cli/verify.hpp"
#include "coll_base/rules/files.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti::cli {
namespace {

const CLI::Range positive(1, std::numeric_limits<int>::max(), "POSITIVE");

template <class Enum>
Enum parse_name(std::span<const std::string_view> names, const std::string& written,
                const std::string& what) {
  if (const auto found = find_name<Enum>(names, normal_name(written))) return *found;
  throw CLI::ValidationError(std::format("unknown {} {}; {}", what, quote(written), suggest(written, names)));
}

/// "iallreduce" and "allreduce_init" name a mode too.
std::pair<Collective, Mode> parse_collective(const std::string& written) {
  const std::string name = normal_name(written);
  for (const Collective collective : all_collectives) {
    if (name == std::format("i{}", name_of(collective))) return {collective, Mode::nonblocking};
    if (name == std::format("{}_init", name_of(collective))) return {collective, Mode::persistent};
  }
  return {parse_name<Collective>(collective_names, written, "collective"), Mode::blocking};
}

std::vector<Collective> one_or_all(const std::string& written) {
  if (written.empty()) return {all_collectives.begin(), all_collectives.end()};
  return {parse_collective(written).first};
}

struct ExplainOptions {
  std::vector<std::string> files;
  std::string format;
  std::string collective;
  std::string mode;
  std::string bytes = "8";
  std::string cpu{name_of(this_cpu())};
  int nodes = 0;
  int ppn = 0;
  int ranks = 0;
  bool round_robin = false;
  bool non_commutative = false;
  bool reproducible = false;
  bool json = false;
};

Question question_of(const ExplainOptions& options) {
  auto [collective, mode] = parse_collective(options.collective);
  if (!options.mode.empty()) mode = parse_name<Mode>(mode_names, options.mode, "mode");
  const std::optional<Bytes> bytes = parse_size(options.bytes);
  if (!bytes) throw CLI::ValidationError("--bytes", explain_bad_number(options.bytes));
  const std::int64_t ranks = options.ranks != 0 ? options.ranks : std::int64_t{options.nodes} * options.ppn;
  if (ranks > std::numeric_limits<int>::max()) throw CLI::ValidationError("more ranks than MPI can number");
  const bool consecutive = !options.round_robin || options.nodes == 1 || options.ppn == 1;
  return {collective,
          mode,
          Shape{options.nodes, options.ppn, static_cast<int>(ranks), consecutive},
          collective == Collective::barrier ? 0 : *bytes,
          !(options.non_commutative && is_reduction(collective)),
          parse_name<Cpu>(cpu_names, options.cpu, "cpu"),
          options.reproducible};
}

ExitCode run_explain(const ExplainOptions& options) try {
  const Question question = question_of(options);
  Rules rules;
  for (const std::string& path : options.files) {
    const RuleFile file =
        load_rule_file(path, options.format.empty() ? ReadOptions{} : named_formats().at(options.format));
    std::print(stderr, "{}", file.messages);
    if (file.has_errors) return ExitCode::failure;
    rules.insert(rules.end(), file.rules.begin(), file.rules.end());
  }
  const Explanation explanation = explain(question, rules);
  std::print("{}", options.json ? explanation_json(explanation) : explanation_text(explanation));
  return ExitCode::fine;
} catch (const std::invalid_argument& error) {
  throw CLI::ValidationError(error.what());
}

void add_explain(CLI::App& app, ExitCode& code) {
  const auto options = std::make_shared<ExplainOptions>();
  CLI::App& command =
      *app.add_subcommand("explain", "Show which rule a call would meet, and what it would cost");
  command.add_option("collective", options->collective, "Such as allreduce, iallreduce or allreduce_init")
      ->required();
  command.add_option("--rules", options->files, "A rule file; of several, the first wins")
      ->allow_extra_args(false);
  command.add_option("--format", options->format, "The files' format, if their content does not tell")
      ->check(CLI::IsMember(named_formats()));
  command.add_option("--nodes", options->nodes, "Nodes that hold a rank")->required()->check(positive);
  command.add_option("--ppn", options->ppn, "The most ranks on one node")->required()->check(positive);
  command.add_option("--ranks", options->ranks, "Size of the communicator [nodes x ppn]")->check(positive);
  command.add_option("--bytes", options->bytes, "The vector, or one block, such as 64K")
      ->capture_default_str();
  command.add_option("--mode", options->mode, "blocking, nonblocking or persistent");
  command.add_option("--cpu", options->cpu, "amd, arm, intel or other [this machine's]");
  command.add_flag("--round-robin", options->round_robin, "Ranks are dealt to the nodes in turn");
  command.add_flag("--non-commutative", options->non_commutative, "The operation is not commutative");
  command.add_flag("--reproducible", options->reproducible, "As with coll_tutti_reproducible=1");
  command.add_flag("--json", options->json, "Print JSON");
  command.callback([options, &code] { code = run_explain(*options); });
}

void add_list(CLI::App& app) {
  const auto collective = std::make_shared<std::string>();
  CLI::App& command =
      *app.add_subcommand("list", "Show the algorithms with their parameters, needs and costs");
  command.add_option("collective", *collective, "Only this collective");
  CLI::Option* json = command.add_flag("--json")->description("Print JSON");
  CLI::Option* markdown =
      command.add_flag("--markdown")->description("Print the manual's page")->excludes(json);
  command.callback([=] {
    const auto write = *json ? catalogue_json : *markdown ? catalogue_markdown : catalogue_text;
    std::print("{}", write(one_or_all(*collective)));
  });
}

struct VerifyOptions {
  std::string collective;
  std::string algorithm;
  bool quick = false;
  int size = 0;
  std::uint64_t seed = 1;
  unsigned threads = std::max(std::thread::hardware_concurrency(), 1U);
};

std::vector<verify::Subject> subjects_of(const VerifyOptions& options) {
  std::vector<verify::Subject> subjects = verify::all_subjects();
  if (options.collective.empty()) return subjects;
  const Collective collective = parse_collective(options.collective).first;
  std::erase_if(subjects,
                [&](const verify::Subject& subject) { return subject.algorithm->collective != collective; });
  if (options.algorithm.empty()) return subjects;
  std::vector<std::string_view> names;
  std::erase_if(subjects, [&](const verify::Subject& subject) {
    if (std::find(names.begin(), names.end(), subject.algorithm->name) == names.end()) {
      names.push_back(subject.algorithm->name);
    }
    return subject.algorithm != find_algorithm(collective, subject.level, normal_name(options.algorithm));
  });
  if (!subjects.empty()) return subjects;
  throw CLI::ValidationError(std::format("{} has no plans for {}; {}", name_of(collective),
                                         quote(options.algorithm), suggest(options.algorithm, names)));
}

ExitCode run_verify(const VerifyOptions& options) {
  verify::Sweep sweep = options.quick ? verify::quick_sweep() : verify::full_sweep();
  if (options.size != 0) sweep = verify::only_size(sweep, options.size);
  sweep.seed = options.seed;
  return verify_subjects(subjects_of(options), sweep, options.threads) ? ExitCode::fine : ExitCode::failure;
}

void add_verify(CLI::App& app, ExitCode& code) {
  const auto options = std::make_shared<VerifyOptions>();
  CLI::App& command =
      *app.add_subcommand("verify", "Prove the algorithms' plans right on symbolic data, without MPI");
  command.add_option("collective", options->collective, "Only this collective");
  command.add_option("algorithm", options->algorithm, "Only this algorithm");
  command.add_flag("--quick", options->quick, "Fewer cases, on up to 66 ranks");
  command.add_option("--size", options->size, "Only this many ranks (nodes at level=inter)")
      ->check(CLI::Range(1, verify::largest_size));
  command.add_option("--seed", options->seed, "Draws other layouts, sizes and parameters")
      ->capture_default_str();
  command.add_option("--threads", options->threads, "[one per core]")->check(positive);
  command.callback([options, &code] { code = run_verify(*options); });
}

}  // namespace

void add_inspect_commands(CLI::App& app, ExitCode& code) {
  add_explain(app, code);
  add_list(app);
  add_verify(app, code);
}

}  // namespace tutti::cli
