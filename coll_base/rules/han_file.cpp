// The meaning of HAN files. Stock searches every list from its end for a key that is not above the value.
#include <algorithm>

#include "coll_base/rules/counted_tree.hpp"
#include "coll_base/rules/stock_algorithms.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

// All in the order of HAN's ids.
enum class HanLevel : std::uint8_t { intra_node, inter_node, global };
constexpr std::array<std::string_view, 3> han_level_names{"intra_node", "inter_node", "global_communicator"};
constexpr std::array<Level, 3> levels{Level::intra, Level::inter, Level::whole};
constexpr std::array<Values Conditions::*, 3> size_at_level{&Conditions::ppn, &Conditions::nodes,
                                                            &Conditions::ranks};
constexpr std::array<std::string_view, 8> component_names{"self", "basic", "libnbc", "tuned",
                                                          "sm",   "adapt", "han",    "xhc"};

std::vector<std::string_view> variants_of(Collective collective) {
  using enum Collective;
  if (EnumSet{allreduce, reduce}.contains(collective)) return {"default", "intra", "simple", "reproducible"};
  if (collective == barrier) return {"default", "simple"};
  if (is_alltoall(collective)) return {"default", "smsc"};
  if (is_irregular(collective)) return {"default", "intra"};
  return {"default", "intra", "simple"};
}

/// The index of a name, or that index as a number.
std::optional<std::size_t> find_choice(Span text, std::span<const std::string_view> names) {
  if (const auto id = parse_size(text)) return *id < names.size() ? id : std::nullopt;
  return find_name<std::size_t>(names, normal_name(text));
}

/// For each key, the values that it gets; nothing, after a warning, if later keys take them all.
std::vector<std::optional<Values>> ranges_of(const std::vector<Span>& keys, Reading& reading) {
  std::vector<std::optional<Values>> ranges(keys.size());
  Unclaimed unclaimed;
  for (std::size_t i = keys.size(); i-- > 0;) {
    const std::uint64_t key = read_stock_number(keys[i], reading);
    if (!parse_stock_number(keys[i])) continue;
    // No call that needs an algorithm has 0 ranks or, except for those without a size, 0 bytes.
    auto claimed = unclaimed.claim({i == 0 && key == 1 ? 0 : key, unbounded});
    if (claimed.empty()) {
      reading.warning(keys[i], "this entry is shadowed by a later one whose size is no greater");
    } else {
      ranges[i] = make_values(std::move(claimed));
    }
  }
  return ranges;
}

class LevelReader {
 public:
  LevelReader(Collective collective, HanLevel level, bool is_used, Reading& reading)
      : collective_(collective), level_(level), is_used_(is_used), reading_(reading) {}

  void read(const CountedBlock& level) {
    std::vector<Span> keys;
    for (const CountedBlock& block : level.blocks) keys.push_back(block.key);
    if (!keys.empty() && parse_stock_number(keys.front()).value_or(1) != 1) {
      reading_.differs_from_stock(keys.front(),
                                  "stock Open MPI drops the file unless the first size of a level is 1");
    }
    const auto ranges = ranges_of(keys, reading_);
    for (std::size_t i = 0; i < keys.size(); ++i) read_rules(level.blocks[i], ranges[i]);
  }

 private:
  void read_rules(const CountedBlock& block, const std::optional<Values>& members) {
    std::vector<Span> keys;
    for (const CountedRule rule : block.rules) keys.push_back(rule[0].text);
    const auto sizes = ranges_of(keys, reading_);
    const bool has_size = has_message_size(collective_);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const CountedRule rule = block.rules[i];
      if (!rule[0].suffix.empty()) reading_.error(rule[0].suffix, "an algorithm belongs after the component");
      const std::optional<Rule> choice = interpret(rule[1]);
      if (!choice || !members || !sizes[i] || !is_used_) continue;
      if (!has_size && !accepts(*sizes[i], 0)) {
        reading_.warning(text_of(rule), "this rule can never apply: the message size of {} is always 0",
                         name_of(collective_));
        continue;
      }
      Conditions conditions{.bytes = has_size ? *sizes[i] : Values{}};
      conditions.*size_at_level[index_of(level_)] = *members;
      add(*choice, std::move(conditions), text_of(rule));
    }
  }

  void add(Rule rule, Conditions conditions, Span where) {
    rule.modes = {Mode::blocking};
    rule.conditions = std::make_shared<const Conditions>(std::move(conditions));
    if (rule.algorithm != nullptr) return reading_.add(std::move(rule), where);
    reading_.add(LeftToDefaults{collective_, levels[index_of(level_)], rule.modes, rule.conditions}, where);
  }

  /// A rule without an algorithm for the defaults. Nothing if the calls are left to other files.
  std::optional<Rule> interpret(const CountedToken& written) {
    const auto index = find_choice(written.text, component_names);
    if (!index) {
      reading_.error(written.text, "unknown component {}; {}", quote(written.text),
                     suggest(written.text, component_names));
      return std::nullopt;
    }
    const std::string_view component = component_names[*index];
    if (written.text != component) {
      reading_.differs_from_stock(written.text, "Tutti reads {} as '{}'; stock Open MPI needs that spelling",
                                  quote(written.text), component);
    }
    if (component == "han" && level_ == HanLevel::global) return han_rule(written);
    if (component == "han") {
      reading_.differs_from_stock(written.text,
                                  "han cannot be a stage of itself, so this level uses its defaults");
    } else if (!written.suffix.empty()) {
      reading_.warning(written.suffix, "{} ignores '@{}'; only han takes an algorithm", component,
                       written.suffix);
    }
    if (component == "tuned" && level_ == HanLevel::global) return std::nullopt;
    return Rule{};
  }

  std::optional<Rule> han_rule(const CountedToken& written) {
    const Algorithm* han = find_algorithm(collective_, Level::whole, "han");
    if (han == nullptr) {
      reading_.warning(written.text, "{} has no algorithm 'han', so this rule is disabled",
                       name_of(collective_));
      return Rule{};
    }
    Rule rule{han, han->presets(), Level::whole, {}, {}, {}};
    if (written.suffix.empty()) return rule;
    const std::vector<std::string_view> variants = variants_of(collective_);
    const auto variant = find_choice(written.suffix, variants);
    if (!variant && parse_size(written.suffix)) {
      reading_.differs_from_stock(written.suffix, "han has no algorithm {} for {}, so this rule is disabled",
                                  written.suffix, name_of(collective_));
      return Rule{};
    }
    if (!variant) {
      reading_.error(written.suffix, "han has no algorithm {} for {}; {}", quote(written.suffix),
                     name_of(collective_), suggest(written.suffix, variants));
    } else if (variants[*variant] == "simple") {
      rule.parameters[Parameter::segment] = 0;  // no pipeline
    }
    return rule;
  }

  Collective collective_;
  HanLevel level_;
  bool is_used_;
  Reading& reading_;
};

struct LevelBlock {
  const CountedBlock* block;
  Collective collective;
  HanLevel level;
  const CountedBlock* parent;
};

}  // namespace

void read_han_tree(const CountedBlock& root, Reading& reading) {
  std::vector<LevelBlock> found;
  std::array<const CountedBlock*, all_collectives.size()> last_parent{};
  std::map<std::pair<Collective, HanLevel>, const CountedBlock*> last;
  for (const CountedBlock& parent : root.blocks) {
    const auto collective = read_stock_collective(parent.key, reading);
    if (!collective) continue;
    last_parent[index_of(*collective)] = &parent;
    for (const CountedBlock& block : parent.blocks) {
      const auto index = find_choice(block.key, han_level_names);
      if (!index) {
        reading.error(block.key, "unknown level {}; {}", quote(block.key),
                      suggest(block.key, han_level_names));
        continue;
      }
      found.push_back({&block, *collective, static_cast<HanLevel>(*index), &parent});
      last[{*collective, found.back().level}] = &block;
    }
  }
  for (const auto& [block, collective, level, parent] : found) {
    const CountedBlock* winner = last_parent[index_of(collective)];
    if (winner == parent) winner = last[{collective, level}];
    if (winner != block) {
      reading.warning(block->key, "these rules are shadowed: the block on line {} replaces them",
                      reading.source().line_of(winner->key));
    }
    LevelReader(collective, level, winner == block, reading).read(*block);
  }
}

}  // namespace tutti
