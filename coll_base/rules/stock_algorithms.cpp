#include "coll_base/rules/stock_algorithms.hpp"

#include <algorithm>
#include <charconv>

#include "coll_base/rules/words.hpp"

namespace tutti {
namespace {

constexpr std::uint64_t most_chains = 32;

/// Stock's algorithms with ids from `first` to `last` use the field.
struct Use {
  Component component;
  Collective collective;
  int first;
  int last;
  Field field;
  std::string_view setting{};
};

constexpr std::array<Use, 15> uses{{
    {Component::tuned, Collective::allgather, 2, 2, Field::fanout},
    {Component::tuned, Collective::allreduce, 5, 5, Field::segment},
    {Component::tuned, Collective::alltoall, 4, 4, Field::requests},
    {Component::tuned, Collective::bcast, 2, 2, Field::fanout},
    {Component::tuned, Collective::bcast, 7, 7, Field::fanout, "bcast_algorithm_knomial_radix"},
    {Component::tuned, Collective::bcast, 2, 7, Field::segment},
    {Component::tuned, Collective::gather, 3, 3, Field::segment},
    {Component::tuned, Collective::reduce, 2, 2, Field::fanout},
    {Component::tuned, Collective::reduce, 8, 8, Field::fanout},
    {Component::tuned, Collective::reduce, 2, 6, Field::segment},
    {Component::tuned, Collective::reduce, 2, 6, Field::requests},
    {Component::tuned, Collective::scatter, 3, 3, Field::requests, "scatter_algorithm_max_requests"},
    {Component::libnbc, Collective::bcast, 4, 4, Field::fanout},
    {Component::libnbc, Collective::bcast, 3, 3, Field::segment},
    {Component::libnbc, Collective::reduce, 1, 1, Field::segment},
}};

const Use* find_use(Field field, const Algorithm& algorithm, Component component) {
  const int id = stock_name(algorithm, component).id;
  const auto* found = std::find_if(uses.begin(), uses.end(), [&](const Use& use) {
    return use.component == component && use.collective == algorithm.collective && use.field == field &&
           use.first <= id && id <= use.last;
  });
  return found == uses.end() ? nullptr : found;
}

bool is_hexadecimal(std::string_view text) { return text.starts_with("0x") || text.starts_with("0X"); }

}  // namespace

bool serves(Component component, Collective collective) {
  const auto algorithms = algorithms_of(collective);
  return std::any_of(algorithms.begin(), algorithms.end(), [component](const Algorithm& algorithm) {
    return stock_name(algorithm, component).id != 0;
  });
}

bool is_newer_than_4_1(const Algorithm& algorithm) {
  switch (algorithm.collective) {
    case Collective::allgatherv: return algorithm.tuned.id > 5;
    case Collective::allgather:
    case Collective::allreduce: return algorithm.tuned.id > 6;
    case Collective::reduce: return algorithm.tuned.id > 7;
    default: return false;
  }
}

Values Conditions::* size_key_of(Component component, Collective collective) {
  const bool is_total =
      component == Component::tuned && !is_vector(collective) && collective != Collective::allgatherv;
  return is_total ? &Conditions::total : &Conditions::bytes;
}

std::optional<std::uint64_t> parse_stock_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (!is_hexadecimal(text)) return parse_size(text);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin() + 2, text.end(), value, 16);
  if (error != std::errc{} || end != text.end() || value < 0) return std::nullopt;
  return value;
}

std::uint64_t read_stock_number(Span text, Reading& reading) {
  const auto value = parse_stock_number(text);
  if (!value) {
    reading.error(text, "{}", explain_bad_number(text));
    return 0;
  }
  const Span digits = text.substr(text.starts_with('+') ? 1 : 0);
  if (is_hexadecimal(digits)) return *value;
  const Span plain = digits.substr(0, digits.find_first_not_of("0123456789"));
  if (plain.size() != digits.size() && parse_size(plain) != value) {
    reading.differs_from_stock(text, "Tutti reads {} as {}; stock Open MPI drops the unit and reads {}",
                               quote(text), *value, plain);
  } else if (plain.starts_with('0') && *value >= 8) {
    reading.differs_from_stock(text, "Tutti reads {} as {}; stock Open MPI takes a leading 0 for octal",
                               quote(text), *value);
  }
  return *value;
}

std::optional<Collective> read_stock_collective(Span text, Reading& reading) {
  constexpr std::size_t served = collective_names.size();
  std::string name = normal_name(text);
  // The spellings of Open MPI's JSON schema.
  if (name == "reducescatter") name = "reduce_scatter";
  if (name == "reducescatterblock") name = "reduce_scatter_block";
  if (const auto collective = find_name<Collective>(collective_names, name)) return collective;

  const auto id = parse_stock_number(text);
  if (id && read_stock_number(text, reading) < served) return static_cast<Collective>(*id);
  if (id) {
    reading.error(text, "no collective has the id {}; ids end at {}", *id, served - 1);
  } else {
    reading.error(text, "unknown collective {}; {}", quote(text), suggest(text, collective_names));
  }
  return std::nullopt;
}

StockAlgorithm find_stock_algorithm(Component component, Collective collective, std::string_view text) {
  using enum StockAlgorithm::Kind;
  const auto id = parse_stock_number(text);
  std::string name = id ? "" : normal_name(text);
  if (id == 0U || name == "ignore") return {defaults};
  if (name == "bruck_k_fanout" && collective == Collective::allgather) name = "bruck";
  for (const Algorithm& algorithm : algorithms_of(collective)) {
    const StockName& stock = stock_name(algorithm, component);
    if (stock.id != 0 &&
        (id ? *id == static_cast<std::uint64_t>(stock.id) : normal_name(stock.name) == name)) {
      return {known, &algorithm};
    }
  }
  if (id) return {unknown_id};
  const Algorithm* algorithm = find_algorithm(collective, Level::whole, name);
  return {algorithm != nullptr ? known : unknown_name, algorithm};
}

const ParameterSpec* parameter_for(Field field, const Algorithm& algorithm, Component component) {
  if (stock_name(algorithm, component).id != 0 && find_use(field, algorithm, component) == nullptr)
    return nullptr;
  if (field == Field::segment) return algorithm.find(Parameter::segment);
  if (field == Field::requests) return algorithm.find(Parameter::requests);
  const ParameterSpec* fanout = algorithm.find(Parameter::fanout);
  return fanout != nullptr ? fanout : algorithm.find(Parameter::radix);
}

std::string_view setting_in_place_of(Field field, const Algorithm& algorithm, Component component) {
  const Use* use = find_use(field, algorithm, component);
  return use == nullptr ? "" : use->setting;
}

Rule make_stock_rule(const Algorithm& algorithm, Component component, const Fields& fields) {
  Rule rule{&algorithm, algorithm.presets(), Level::whole, modes_of(component), {}, {}};
  const bool stock_has_it = stock_name(algorithm, component).id != 0;
  for (const Field field : all_fields) {
    const ParameterSpec* spec = parameter_for(field, algorithm, component);
    std::optional<std::uint64_t> value = fields[index_of(field)];
    if (spec == nullptr || !value || (!stock_has_it && *value == 0)) continue;
    if (spec->parameter == Parameter::fanout) value = std::clamp<std::uint64_t>(*value, 1, most_chains);
    if (*value >= spec->least) rule.parameters[spec->parameter] = std::min(*value, spec->most);
  }
  return rule;
}

}  // namespace tutti
