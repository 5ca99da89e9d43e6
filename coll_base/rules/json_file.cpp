// The meaning of Open MPI 6's JSON files. The first communicator rule that fits is the only one tried, and in
// it the first message rule that fits.
#include <utility>

#include "coll_base/rules/json_tree.hpp"
#include "coll_base/rules/native_line.hpp"
#include "coll_base/rules/stock_rules.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

using Kind = JsonValue::Kind;

constexpr std::array<std::string_view, 4> top_keys{"collectives", "rule_file_version", "module", "$schema"};
constexpr std::array<std::string_view, 4> communicator_keys{"comm_size_min", "comm_size_max",
                                                            "comm_rank_distribution", "rules"};
constexpr std::array<std::string_view, 7> message_keys{"msg_size_min", "msg_size_max", "alg",    "faninout",
                                                       "seg_size",     "reqs",         "segsize"};

class JsonReader {
 public:
  JsonReader(const ReadOptions& options, Reading& reading) : options_(options), reading_(reading) {}

  void read(const JsonValue& root) {
    if (!expect(root, Kind::object, "an object")) return;
    const JsonValue* collectives = members_of(root, top_keys).front();
    if (collectives == nullptr) reading_.fatal(root.text, "the key 'collectives' is missing");
    if (!expect(*collectives, Kind::object, "an object with a list for each collective")) return;

    std::array<const JsonValue*, all_collectives.size()> lists{};
    for (const JsonValue& list : collectives->children) {
      const auto collective = read_stock_collective(list.key, reading_);
      if (!collective || !expect(list, Kind::array, "a list of communicator rules")) continue;
      if (const JsonValue* earlier = std::exchange(lists[index_of(*collective)], &list)) {
        reading_.warning(earlier->key, "these rules are shadowed: the list on line {} replaces them",
                         reading_.source().line_of(list.key));
      }
    }
    for (const Collective collective : all_collectives) {
      if (lists[index_of(collective)] != nullptr) read_collective(collective, *lists[index_of(collective)]);
    }
  }

 private:
  bool expect(const JsonValue& value, Kind kind, std::string_view what) {
    if (value.kind != kind) reading_.error(value.text, "expected {}, found {}", what, quote(value.text));
    return value.kind == kind;
  }

  /// The members in the order of `keys`, with null for those that are missing.
  template <std::size_t Count>
  std::array<const JsonValue*, Count> members_of(const JsonValue& object,
                                                 const std::array<std::string_view, Count>& keys) {
    std::array<const JsonValue*, Count> members{};
    for (const JsonValue& member : object.children) {
      const auto index = find_name<std::size_t>(keys, normal_name(member.key));
      if (!index) {
        reading_.warning(member.key, "the key {} is ignored; {}", quote(member.key),
                         reading_.shows_warnings() ? suggest(member.key, keys) : "");
      } else if (std::exchange(members[*index], &member) != nullptr) {
        reading_.error(member.key, "{} is given twice", quote(member.key));
      }
    }
    return members;
  }

  static bool is_infinite(const JsonValue* value) {
    return value != nullptr && value->kind == Kind::string &&
           (normal_name(value->text.substr(0, 3)) == "inf" || means_no_limit(value->text));
  }

  /// Empty if the member is missing, or after an error.
  Span number_text(const JsonValue* value) {
    if (value == nullptr || is_infinite(value)) return {};
    if (value->kind == Kind::string && parse_stock_number(value->text)) return value->text;
    return expect(*value, Kind::number, "a number or \"inf\"") ? value->text : Span{};
  }

  std::optional<Interval> range_of(const JsonValue* least, const JsonValue* most) {
    Interval range;
    if (const Span text = number_text(least); !text.empty()) range.first = read_stock_number(text, reading_);
    if (const Span text = number_text(most); !text.empty()) range.last = read_stock_number(text, reading_);
    if (range.first <= range.last && !is_infinite(least)) return range;
    reading_.warning(least->text, "this rule can never apply: its range is empty");
    return std::nullopt;
  }

  EnumSet<Spread> spreads_of(const JsonValue* value) {
    if (value == nullptr || !expect(*value, Kind::string, "a string")) return every_spread;
    const std::string name = normal_name(value->text);
    if (name == "single_node") return {Spread::one_node};
    if (name == "one_per_node") return {Spread::one_per_node};
    constexpr std::array<std::string_view, 3> names{"any", "one-per-node", "single-node"};
    if (name != "any") {
      reading_.warning(value->text, "the distribution {} counts as 'any'; {}", quote(value->text),
                       reading_.shows_warnings() ? suggest(value->text, names) : "");
    }
    return every_spread;
  }

  void read_collective(Collective collective, const JsonValue& list) {
    StockRules rules(collective, options_, reading_);
    UnclaimedBySpread unclaimed_ranks;
    for (const JsonValue& communicator : list.children) {
      if (!expect(communicator, Kind::object, "a communicator rule")) continue;
      const auto [least, most, distribution, messages] = members_of(communicator, communicator_keys);
      if (is_infinite(most)) {
        reading_.differs_from_stock(
            most->text, "Tutti reads this as no limit; Open MPI 6 reads -1 and never uses the rule");
      }
      const EnumSet<Spread> spreads = spreads_of(distribution);
      std::vector<Conditions> blocks;
      if (const auto ranks = range_of(least, most)) {
        blocks = unclaimed_ranks.claim(spreads, &Conditions::ranks, *ranks);
        if (blocks.empty()) {
          reading_.warning(communicator.text,
                           "these rules are shadowed: earlier ones take all of their communicators");
        }
      }
      if (messages == nullptr) {
        reading_.error(communicator.text, "the key 'rules' is missing");
      } else if (expect(*messages, Kind::array, "a list of message rules")) {
        UnclaimedBySpread unclaimed_sizes;
        for (const JsonValue& message : messages->children) {
          read_message_rule(collective, message, blocks, unclaimed_sizes, rules);
        }
      }
    }
  }

  void read_message_rule(Collective collective, const JsonValue& message,
                         const std::vector<Conditions>& blocks, UnclaimedBySpread& unclaimed,
                         StockRules& rules) {
    if (!expect(message, Kind::object, "a message rule")) return;
    const auto [least, most, algorithm, fanout, segment, requests, misspelt_segment] =
        members_of(message, message_keys);
    if (misspelt_segment != nullptr) {
      reading_.differs_from_stock(misspelt_segment->key,
                                  "Tutti reads this as 'seg_size'; Open MPI 6 ignores it");
    }
    const auto sizes = range_of(least, most);
    MessageRule written{{},
                        {number_text(fanout), number_text(segment != nullptr ? segment : misspelt_segment),
                         number_text(requests)},
                        true};
    if (algorithm == nullptr) {
      reading_.warning(message.text, "the key 'alg' is missing, so this rule asks for the defaults");
    } else if (algorithm->kind == Kind::number ||
               expect(*algorithm, Kind::string, "an algorithm's id or name")) {
      written.algorithm = algorithm->text;
      if (is_disabled(collective, written.algorithm)) return;
    }
    const Rule rule = rules.interpret(written);
    if (sizes)
      rules.add(rule, blocks, rules.claim(unclaimed, every_spread, *sizes, message.text), message.text);
  }

  /// One file can serve several versions, because each passes over the algorithms that it lacks.
  bool is_disabled(Collective collective, Span algorithm) {
    using enum StockAlgorithm::Kind;
    const auto kind = find_stock_algorithm(component_of(options_), collective, algorithm).kind;
    if (kind != unknown_id && kind != unknown_name) return false;
    reading_.warning(
        algorithm, "this rule is disabled: {}",
        reading_.shows_warnings() ? explain_unknown_algorithm(collective, Level::whole, algorithm) : "");
    return true;
  }

  const ReadOptions& options_;
  Reading& reading_;
};

}  // namespace

void read_json(const ReadOptions& options, Reading& reading) {
  JsonReader(options, reading).read(parse_json(reading.source().text(), reading));
}

}  // namespace tutti
