// The meaning of classic and node-level files.
//
// Stock walks each list in the order of the file, stops at the first key above the value, and takes the entry
// before it. So an entry starts at the greatest key up to its own, and later entries take their values first.
#include <algorithm>
#include <format>

#include "coll_base/rules/counted_tree.hpp"
#include "coll_base/rules/stock_rules.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

std::vector<std::uint64_t> starts_of(const std::vector<Span>& keys, Reading& reading) {
  std::vector<std::uint64_t> starts;
  for (const Span key : keys) {
    const std::uint64_t value = read_stock_number(key, reading);
    if (!starts.empty() && value < starts.back() && parse_stock_number(key)) {
      reading.warning(key, "out of order: as in stock Open MPI, this takes effect only from {}",
                      starts.back());
    }
    starts.push_back(starts.empty() ? value : std::max(value, starts.back()));
  }
  return starts;
}

class CollectiveReader {
 public:
  CollectiveReader(Collective collective, const ReadOptions& options, bool is_used, Reading& reading)
      : rules_(collective, options, reading),
        // Only released versions let the first block cover smaller communicators.
        first_covers_smaller_(reading.format == Format::classic && !options.libnbc),
        is_used_(is_used),
        reading_(reading) {}

  void read(const CountedBlock& collective) {
    if (reading_.format == Format::classic) return read_sizes(collective, Conditions{});
    for_each_block(collective, &Conditions::nodes, Conditions{},
                   [this](const CountedBlock& block, const std::optional<Conditions>& nodes) {
                     read_sizes(block, nodes);
                   });
  }

 private:
  void read_sizes(const CountedBlock& outer, const std::optional<Conditions>& conditions) {
    for_each_block(outer, &Conditions::ranks, conditions,
                   [this](const CountedBlock& block, const std::optional<Conditions>& ranks) {
                     read_rules(block, ranks);
                   });
  }

  /// The conditions are missing for a block that no communicator reaches.
  template <class Visit>
  void for_each_block(const CountedBlock& outer, Values Conditions::* key,
                      const std::optional<Conditions>& conditions, Visit visit) {
    std::vector<Span> keys;
    for (const CountedBlock& block : outer.blocks) keys.push_back(block.key);
    const std::vector<std::uint64_t> starts = starts_of(keys, reading_);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const std::uint64_t first = i == 0 && (first_covers_smaller_ || starts[0] == 1) ? 0 : starts[i];
      const std::uint64_t end = i + 1 < keys.size() ? starts[i + 1] : unbounded;
      std::optional<Conditions> inner = conditions;
      if (end <= std::max<std::uint64_t>(first, 1)) {
        reading_.warning(keys[i], "this block is shadowed by the next one");
        inner.reset();
      }
      if (inner) *inner.*key = make_values({{first, end == unbounded ? unbounded : end - 1}});
      visit(outer.blocks[i], inner);
    }
  }

  void read_rules(const CountedBlock& block, const std::optional<Conditions>& conditions) {
    std::vector<Span> keys;
    for (const CountedRule rule : block.rules) keys.push_back(rule[0].text);
    const std::vector<std::uint64_t> starts = starts_of(keys, reading_);
    std::vector<std::vector<Conditions>> sizes(keys.size());
    UnclaimedBySpread unclaimed;
    for (std::size_t i = keys.size(); i-- > 0;) {
      const CountedRule rule = block.rules[i];
      const EnumSet<Spread> spreads = spreads_of(rule);
      if (!parse_stock_number(keys[i])) continue;
      sizes[i] = rules_.claim(unclaimed, spreads, {starts[i], unbounded}, text_of(rule));
    }
    std::vector<Conditions> reached;
    if (conditions && is_used_) reached.push_back(*conditions);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const CountedRule rule = block.rules[i];
      const MessageRule written{rule[1].text,
                                {rule[2].text, rule[3].text, rule.size() > 4 ? rule[4].text : Span{}},
                                !rule[0].suffix.empty()};
      rules_.add(rules_.interpret(written), reached, sizes[i], text_of(rule));
    }
  }

  EnumSet<Spread> spreads_of(CountedRule rule) {
    for (const CountedToken& field : rule.subspan(1)) {
      if (!field.suffix.empty())
        reading_.error(field.suffix, "a layout belongs straight after the message size");
    }
    const Span suffix = rule[0].suffix;
    if (suffix.empty()) return every_spread;
    constexpr std::array<std::string_view, 2> names{"singlenode", "disjoint"};
    const auto spread = find_name<Spread>(names, normal_name(suffix));
    if (!spread) {
      reading_.error(suffix, "unknown layout {}; {}", quote(suffix), suggest(suffix, names));
      return every_spread;
    }
    reading_.stock_misreads = true;
    rules_.warn_once(
        suffix, std::format("Tutti honours '@{}'; stock Open MPI skips it and uses the rule on every layout",
                            names[index_of(*spread)]));
    return {*spread};
  }

  StockRules rules_;
  bool first_covers_smaller_;
  bool is_used_;
  Reading& reading_;
};

}  // namespace

void read_tuned_tree(const CountedBlock& root, const ReadOptions& options, Reading& reading) {
  std::vector<std::optional<Collective>> collectives;
  std::array<const CountedBlock*, all_collectives.size()> last{};
  for (const CountedBlock& block : root.blocks) {
    const auto collective = collectives.emplace_back(read_stock_collective(block.key, reading));
    if (collective) last[index_of(*collective)] = &block;
  }
  for (std::size_t i = 0; i < collectives.size(); ++i) {
    if (!collectives[i]) continue;
    const CountedBlock& block = root.blocks[i];
    const CountedBlock* used = last[index_of(*collectives[i])];
    if (used != &block) {
      reading.warning(block.key, "these rules are shadowed: the block for {} on line {} replaces them",
                      name_of(*collectives[i]), reading.source().line_of(used->key));
    }
    CollectiveReader(*collectives[i], options, used == &block, reading).read(block);
  }
}

}  // namespace tutti
