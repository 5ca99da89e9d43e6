#include "observe/file.hpp"

#include <bit>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <format>
#include <nlohmann/json.hpp>
#include <ranges>
#include <system_error>

#include "coll_base/rules/words.hpp"

namespace tutti::profile {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t most_ranks = std::numeric_limits<int>::max();
/// Thirty million years, summed over all ranks.
constexpr double most_seconds = 1e15;

constexpr std::array count_fields{std::pair{"call_bytes", &Totals::call_bytes},
                                  std::pair{"on_node_bytes", &Totals::on_node_bytes},
                                  std::pair{"between_nodes_bytes", &Totals::between_nodes_bytes}};
constexpr std::array time_fields{
    std::pair{"inside_seconds", &Totals::inside}, std::pair{"moving_seconds", &Totals::moving},
    std::pair{"reducing_seconds", &Totals::reducing}, std::pair{"in_flight_seconds", &Totals::in_flight},
    std::pair{"slowest_inside_seconds", &Totals::slowest_inside}};
constexpr std::array shape_fields{std::pair{"nodes", &Kind::nodes}, std::pair{"ppn", &Kind::ppn},
                                  std::pair{"ranks", &Kind::ranks}};
constexpr std::array stage_fields{std::pair{"intra", &Kind::intra}, std::pair{"inter", &Kind::inter}};

Json write_choice(const Choice& choice) { return {{"algorithm", choice.algorithm}, {"rule", choice.rule}}; }

Json write_row(const Kind& kind, const Totals& totals) {
  Json row = write_choice(kind.whole);
  row["collective"] = name_of(kind.collective);
  row["mode"] = name_of(kind.mode);
  row["communicator"] = kind.communicator;
  row["least_bytes"] = kind.least_bytes;
  row["most_bytes"] = kind.most_bytes;
  for (const auto& [key, field] : shape_fields) row[key] = kind.*field;
  for (const auto& [key, field] : stage_fields) {
    if (!(kind.*field).algorithm.empty()) row[key] = write_choice(kind.*field);
  }
  row["processes"] = totals.processes;
  row["calls"] = totals.calls;
  for (const auto& [key, field] : count_fields) row[key] = totals.*field;
  if (!kind.is_timed) return row;
  for (const auto& [key, field] : time_fields) row[key] = totals.*field;
  row["slowest_rank"] = totals.slowest_rank;
  row["late_seconds"] = totals.late;
  const SlowestCall& slowest = totals.slowest_call;
  row["slowest_call"] = {{"seconds", slowest.seconds}, {"rank", slowest.rank}, {"number", slowest.number}};
  row["late_ranks"] = row["callers"] = Json::array();
  for (const auto& [rank, seconds] : totals.late_ranks)
    row["late_ranks"].push_back({{"rank", rank}, {"seconds", seconds}});
  for (const auto& [caller, share] : totals.callers) {
    row["callers"].push_back({{"place", caller.place},
                              {"datatype", caller.datatype},
                              {"operation", caller.operation},
                              {"calls", share.calls},
                              {"seconds", share.seconds}});
  }
  return row;
}

/// By column, which takes a third of the memory that an array for each flow would.
Json write_matrix(const Matrix& matrix) {
  const auto column = [&](auto field) {
    Json::array_t values;
    values.reserve(matrix.flows().size());
    for (const Flow& flow : matrix.flows()) values.emplace_back(flow.*field);
    return values;
  };
  return {{"grain", matrix.grain()},
          {"from", column(&Flow::from)},
          {"to", column(&Flow::to)},
          {"bytes", column(&Flow::bytes)},
          {"messages", column(&Flow::messages)}};
}

/// A value of the file that knows its place, for errors.
class Field {
 public:
  explicit Field(const Json& root) : value_(root) {}

  bool has(const char* key) const { return value_.contains(key); }
  Field operator()(const char* key) const {
    require(has(key), std::format("an object with \"{}\"", key));
    return {value_[key], this, key, 0};
  }
  Field operator[](std::size_t index) const { return {value_[index], this, nullptr, index}; }
  std::size_t size() const {
    require(value_.is_array(), "an array");
    return value_.size();
  }
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t i = 0; i < size(); ++i) visit((*this)[i]);
  }

  const std::string& text() const {
    require(value_.is_string(), "text");
    return value_.get_ref<const std::string&>();
  }
  std::uint64_t count(std::uint64_t least = 0, std::uint64_t most = unbounded) const {
    if (!value_.is_number_unsigned() || value_.get<std::uint64_t>() < least ||
        value_.get<std::uint64_t>() > most)
      require(false, std::format("a whole number from {} to {}", least, most));
    return value_.get<std::uint64_t>();
  }
  bool flag() const {
    require(value_.is_boolean(), "true or false");
    return value_.get<bool>();
  }
  std::uint32_t index_below(std::uint32_t end) const { return count(0, end - 1); }
  double seconds() const {
    require(value_.is_number() && value_.get<double>() >= 0 && value_.get<double>() <= most_seconds,
            "a time in seconds");
    return value_.get<double>();
  }
  template <class Enum>
  Enum name(std::span<const std::string_view> names) const {
    const std::optional<Enum> found = find_name<Enum>(names, text());
    require(found.has_value(), "a known name");
    return *found;
  }

  void require(bool holds, std::string_view expected) const {
    if (!holds) throw std::runtime_error(std::format("damaged profile: {} should be {}", place(), expected));
  }

 private:
  Field(const Json& value, const Field* parent, const char* key, std::size_t index)
      : value_(value), parent_(parent), key_(key), index_(index) {}

  std::string place() const {
    if (parent_ == nullptr) return "the file";
    if (key_ == nullptr) return std::format("{}[{}]", parent_->place(), index_);
    return parent_->parent_ == nullptr ? key_ : std::format("{}.{}", parent_->place(), key_);
  }

  const Json& value_;
  const Field* parent_ = nullptr;
  const char* key_ = nullptr;
  std::size_t index_ = 0;
};

Choice read_choice(const Field& field) { return {field("algorithm").text(), field("rule").text()}; }

RuleText read_rule(const Field& field) { return {field("rule").text(), field("text").text()}; }

void read_blame(const Field& row, std::uint32_t ranks, Totals& totals) {
  totals.late = row("late_seconds").seconds();
  row("late_ranks").for_each([&](const Field& late) {
    totals.late_ranks[late("rank").index_below(ranks)] = late("seconds").seconds();
  });
  const Field slowest = row("slowest_call");
  totals.slowest_call = {slowest("seconds").seconds(), slowest("rank").index_below(ranks),
                         slowest("number").count()};
  row("callers").for_each([&](const Field& caller) {
    totals.callers[{caller("place").text(), caller("datatype").text(), caller("operation").text()}] = {
        caller("calls").count(), caller("seconds").seconds()};
  });
}

void read_row(const Field& row, std::uint64_t version, Profile& profile) {
  Kind kind{.collective = row("collective").name<Collective>(collective_names),
            .mode = row("mode").name<Mode>(mode_names),
            .least_bytes = row("least_bytes").count(),
            .communicator = row("communicator").text(),
            .whole = read_choice(row)};
  kind.most_bytes = row("most_bytes").count(kind.least_bytes);
  for (const auto& [key, field] : shape_fields)
    kind.*field = static_cast<int>(row(key).count(1, profile.job_ranks));
  for (const auto& [key, field] : stage_fields) {
    if (row.has(key)) kind.*field = read_choice(row(key));
  }
  Totals totals{.processes = row("processes").count(1, profile.job_ranks), .calls = row("calls").count(1)};
  for (const auto& [key, field] : count_fields) totals.*field = row(key).count();
  kind.is_timed =
      kind.mode == Mode::blocking || !kind.is_stock() || (version > 1 && row.has("inside_seconds"));
  if (kind.is_timed) {
    for (const auto& [key, field] : time_fields) totals.*field = row(key).seconds();
    totals.slowest_rank = row("slowest_rank").index_below(profile.job_ranks);
    if (version > 1) read_blame(row, profile.job_ranks, totals);
  }
  profile.rows[kind].add(totals);
}

Matrix read_matrix(const Field& matrix, std::uint32_t side) {
  const auto grain = static_cast<std::uint32_t>(matrix("grain").count(1, most_ranks));
  matrix("grain").require(std::has_single_bit(grain), "a power of two");
  const Field from = matrix("from");
  const Field to = matrix("to");
  const Field bytes = matrix("bytes");
  const Field messages = matrix("messages");
  for (const Field& column : {to, bytes, messages})
    column.require(column.size() == from.size(), "as long as \"from\"");
  std::vector<Flow> flows(from.size());
  for (std::size_t i = 0; i < flows.size(); ++i)
    flows[i] = {from[i].index_below(side), to[i].index_below(side), bytes[i].count(), messages[i].count()};
  return Matrix(std::move(flows), grain);
}

Profile read_profile(const Json& json) {
  const Field root(json);
  if (const std::string format = root.has("format") ? root("format").text() : ""; format != format_name)
    throw OtherFormat("not a Tutti profile", format);
  const std::uint64_t version = root("version").count(1);
  if (version > format_version) {
    throw std::runtime_error(
        std::format("the profile has format version {}, but this Tutti reads only up to {}; use a newer one",
                    version, format_version));
  }
  Profile profile;
  profile.program = root("program").text();
  profile.job_ranks = root("ranks").count(1, most_ranks);
  profile.job_nodes = root("nodes").count(1, profile.job_ranks);
  profile.elapsed = root("elapsed_seconds").seconds();
  root("covered_ranks").for_each([&](const Field& run) {
    const std::uint64_t first = run("first").count(
        profile.covered.empty() ? 0 : profile.covered.back().last + 1, profile.job_ranks - 1);
    profile.covered.push_back({first, run("last").count(first, profile.job_ranks - 1)});
  });
  root("covered_ranks").require(!profile.covered.empty(), "one run of ranks or more");
  root("hosts").for_each([&](const Field& host) {
    profile.node_names[host("node").index_below(profile.job_nodes)] = host("name").text();
  });
  root("rows").for_each([&](const Field& row) { read_row(row, version, profile); });
  root("unused_rules").for_each([&](const Field& rule) {
    profile.unused_rules[rule("position").count(0, most_ranks)] = read_rule(rule);
  });
  root("passed_over").for_each([&](const Field& rule) {
    profile.passed_over[{read_rule(rule), rule("needs").text()}] += rule("calls").count();
  });
  root("stepped_aside").for_each([&](const Field& entry) {
    profile.stepped_aside[entry("reason").text()] += entry("communicators").count();
  });
  profile.rank_traffic = read_matrix(root("rank_traffic"), profile.job_ranks);
  profile.node_traffic = read_matrix(root("node_traffic"), profile.job_nodes);
  if (version == 1) return profile;
  profile.has_arrivals = root("has_arrivals").flag();
  root("places").for_each(
      [&](const Field& place) { profile.places[place("place").text()] = place("source").text(); });
  root("choices").for_each(
      [&](const Field& choice) { profile.choices[choice("calls").text()] = choice("verdict").text(); });
  root("links").for_each([&](const Field& link) {
    profile.link_seconds[link("node").index_below(profile.job_nodes)] = link("seconds").seconds();
  });
  return profile;
}

template <class Input>
Profile parse(Input input) try {
  return read_profile(Json::parse(input));
} catch (const Json::parse_error& error) {
  throw std::runtime_error(
      std::format("damaged, or not JSON: it breaks off or goes wrong at byte {}", error.byte));
} catch (const Json::out_of_range&) {
  throw std::runtime_error("damaged profile: a number is too large");
}

/// PATH.RANK, the newest first.
std::vector<std::string> newer_parts_of(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_time_type written = fs::last_write_time(path, ignored);
  std::multimap<fs::file_time_type, std::string, std::greater<>> parts;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(fs::absolute(path, ignored).parent_path(), ignored)) {
    const std::string rank = entry.path().extension();
    if (entry.path().stem() == path.filename() && rank.size() > 1 &&
        rank.find_first_not_of("0123456789", 1) == std::string::npos &&
        entry.last_write_time(ignored) > written) {
      parts.emplace(entry.last_write_time(ignored), entry.path());
    }
  }
  return {std::from_range, std::views::values(parts)};
}

}  // namespace

std::string to_json(const Profile& profile) {
  Json root{{"format", format_name},      {"version", format_version},  {"program", profile.program},
            {"ranks", profile.job_ranks}, {"nodes", profile.job_nodes}, {"elapsed_seconds", profile.elapsed}};
  for (const char* list : {"covered_ranks", "hosts", "rows", "unused_rules", "passed_over", "stepped_aside",
                           "places", "choices", "links"})
    root[list] = Json::array();
  root["has_arrivals"] = profile.has_arrivals;
  for (const auto& [place, source] : profile.places)
    root["places"].push_back({{"place", place}, {"source", source}});
  for (const auto& [calls, verdict] : profile.choices)
    root["choices"].push_back({{"calls", calls}, {"verdict", verdict}});
  for (const auto& [node, seconds] : profile.link_seconds)
    root["links"].push_back({{"node", node}, {"seconds", seconds}});
  for (const Interval& run : profile.covered)
    root["covered_ranks"].push_back({{"first", run.first}, {"last", run.last}});
  for (const auto& [node, name] : profile.node_names)
    root["hosts"].push_back({{"node", node}, {"name", name}});
  for (const auto& [kind, totals] : profile.rows) root["rows"].push_back(write_row(kind, totals));
  for (const auto& [position, rule] : profile.unused_rules)
    root["unused_rules"].push_back({{"position", position}, {"rule", rule.rule}, {"text", rule.text}});
  for (const auto& [refusal, calls] : profile.passed_over) {
    root["passed_over"].push_back({{"rule", refusal.rule.rule},
                                   {"text", refusal.rule.text},
                                   {"needs", refusal.needs},
                                   {"calls", calls}});
  }
  for (const auto& [reason, count] : profile.stepped_aside)
    root["stepped_aside"].push_back({{"reason", reason}, {"communicators", count}});
  root["rank_traffic"] = write_matrix(profile.rank_traffic);
  root["node_traffic"] = write_matrix(profile.node_traffic);
  // Names of files and communicators need not be UTF-8.
  return root.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Profile from_json(std::string_view text) { return parse(text); }

Profile load(const std::string& path) try {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"), &std::fclose);
  if (!file) throw std::system_error(errno, std::generic_category());
  // The parser would take a failed read for the end of the file.
  if (std::ungetc(std::fgetc(file.get()), file.get()) == EOF && std::ferror(file.get()) != 0)
    throw std::system_error(errno, std::generic_category());
  return parse(file.get());
} catch (const OtherFormat& error) {
  throw OtherFormat(std::format("{}: {}", printable(path), error.what()), error.format);
} catch (const std::runtime_error& error) {
  throw std::runtime_error(std::format("{}: {}", printable(path), error.what()));
}

Profile load_all(std::span<const std::string> paths) {
  std::vector<Profile> parts;
  for (const std::string& path : paths) {
    const std::vector<std::string> newer = newer_parts_of(path);
    if (newer.empty()) parts.push_back(load(path));
    // An earlier job may have left parts too.
    for (const std::size_t newest = parts.size(); const std::string& part : newer) {
      if (parts.push_back(load(part)); parts.back().job_ranks != parts[newest].job_ranks) parts.pop_back();
    }
  }
  return merge(std::move(parts));
}

}  // namespace tutti::profile
