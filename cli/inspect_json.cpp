// The JSON forms of `explain` and `list`.
#include <nlohmann/json.hpp>

#include "cli/explain.hpp"
#include "cli/list.hpp"

namespace tutti::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }

Json stage_json(const Explanation::Stage& stage) {
  const Rule& winner = *stage.winner;
  Json json{{"algorithm", winner.algorithm->name},
            {"parameters", Json::object()},
            {"rule", winner.origin.spell()},
            {"passed_over", Json::array()}};
  for (const ParameterSpec& spec : winner.algorithm->parameters) {
    json["parameters"][std::string(name_of(spec.parameter))] = winner.parameters[spec.parameter];
  }
  for (const auto& [rule, need] : stage.passed_over) {
    json["passed_over"].push_back(
        {{"algorithm", rule->algorithm->name}, {"rule", rule->origin.spell()}, {"needs", describe(need)}});
  }
  return json;
}

Json traffic_json(const Traffic& traffic) {
  return {{"messages", traffic.messages}, {"bytes", traffic.bytes}};
}

Json cost_json(const Cost& cost) {
  Json json{{"segments", cost.segments},
            {"between_nodes", traffic_json(cost.between_nodes)},
            {"on_nodes", traffic_json(cost.on_node)},
            {"busiest_link", traffic_json(cost.busiest_link)},
            {"busiest_rank", traffic_json(cost.busiest_rank)},
            {"sampled", cost.sampled}};
  json["between_nodes"]["rounds"] = cost.rounds ? Json(cost.rounds->between_nodes) : Json();
  json["on_nodes"]["rounds"] = cost.rounds ? Json(cost.rounds->on_node) : Json();
  return json;
}

Json stock_json(const Algorithm& algorithm, const StockName& stock) {
  if (stock.id == 0) return nullptr;
  return {{"id", stock.id}, {"name", stock.name.empty() ? algorithm.name : stock.name}};
}

Json entry_json(const Algorithm& algorithm) {
  Json parameters = Json::object();
  for (const ParameterSpec& spec : algorithm.parameters) {
    parameters[std::string(name_of(spec.parameter))] = {
        {"preset", spec.preset}, {"least", spec.least}, {"most", spec.most}, {"meaning", spec.meaning}};
  }
  return {{"name", algorithm.name},
          {"aliases", algorithm.aliases},
          {"levels", level_names_of(algorithm)},
          {"summary", algorithm.summary},
          {"parameters", parameters},
          {"needs", needs_of(algorithm)},
          {"cost", algorithm.cost},
          {"tuned", stock_json(algorithm, algorithm.tuned)},
          {"libnbc", stock_json(algorithm, algorithm.libnbc)}};
}

}  // namespace

std::string explanation_json(const Explanation& explanation) {
  const Question& question = explanation.question;
  Json json{{"collective", name_of(question.collective)},
            {"mode", name_of(question.mode)},
            {"nodes", question.shape.nodes},
            {"ppn", question.shape.ppn},
            {"ranks", question.shape.ranks},
            {"bytes", question.bytes},
            {"cpu", name_of(question.cpu)}};
  for (const Explanation::Stage& stage : explanation.stages) {
    const Level level = stage.winner->level;
    (level == Level::whole ? json : json[std::string(name_of(level))]).update(stage_json(stage));
  }
  json["candidates"] = explanation.candidates;
  const auto substitution = explanation.cost.and_then(&Cost::substitution);
  json["runs_instead"] =
      substitution ? Json{{"algorithm", substitution->algorithm}, {"reason", substitution->reason}} : Json();
  json["cost"] = explanation.cost ? cost_json(*explanation.cost) : Json();
  return dump(json);
}

std::string catalogue_json(std::span<const Collective> collectives) {
  Json json = Json::object();
  for (const Collective collective : collectives) {
    Json& entries = json[std::string(name_of(collective))];
    for (const Algorithm& algorithm : algorithms_of(collective)) entries.push_back(entry_json(algorithm));
  }
  return dump(json);
}

}  // namespace tutti::cli
