// `tutti doctor`: starts MPI as a program would, and reports what the component finds on each rank.
#include <dlfcn.h>
#include <link.h>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <print>

#include "cli/bench/communicator.hpp"
#include "cli/launch.hpp"
#include "coll_base/spell_ranks.hpp"
#include "host/doctor.h"

namespace tutti::cli {
namespace {

/// The topic, what was found, and the fix if that is a problem.
using Finding = std::array<std::string, 3>;

int find_component(dl_phdr_info* library, std::size_t /*size*/, void* path) {
  if (std::string_view(library->dlpi_name).ends_with("/mca_coll_tutti.so"))
    *static_cast<std::string*>(path) = library->dlpi_name;
  return 0;
}

std::vector<Finding> own_findings() {
  std::vector<Finding> findings{{"Open MPI", bench::library_name(), ""}};
  std::string path;
  dl_iterate_phdr(find_component, &path);
  if (path.empty()) {
    findings.push_back({"Component", "not loaded",
                        "add tutti to the MCA parameter coll, or take it off a list that starts with ^"});
    return findings;
  }
  const auto diagnose = reinterpret_cast<decltype(&tutti_diagnose)>(
      dlsym(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD), "tutti_diagnose"));
  if (diagnose == nullptr) {
    findings.push_back(
        {"Component", path + " is of an older Tutti", "remove it, or install this one over it"});
    return findings;
  }
  findings.push_back({"Component", path, ""});
  diagnose(
      [](void* list, const char* topic, const char* finding, const char* fix) {
        static_cast<std::vector<Finding>*>(list)->push_back({topic, finding, fix});
      },
      &findings);
  return findings;
}

/// On rank 0, each distinct finding with the ranks that have it.
auto collect(const std::vector<Finding>& own, const bench::Referee& world) {
  const std::vector<std::uint8_t> packed = nlohmann::json::to_msgpack(own);
  const auto size = static_cast<int>(packed.size());
  std::vector<int> sizes(world.rank() == 0 ? world.shape().ranks : 0);
  MPI_Gather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, 0, world.communicator());
  std::vector<int> starts(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
  std::vector<std::uint8_t> all(std::reduce(sizes.begin(), sizes.end()));
  MPI_Gatherv(packed.data(), size, MPI_BYTE, all.data(), sizes.data(), starts.data(), MPI_BYTE, 0,
              world.communicator());

  std::vector<std::pair<Finding, std::vector<std::uint32_t>>> distinct;
  for (std::uint32_t rank = 0; rank < sizes.size(); ++rank) {
    const auto first = all.begin() + starts[rank];
    for (const Finding& finding :
         nlohmann::json::from_msgpack(first, first + sizes[rank]).get<std::vector<Finding>>()) {
      auto entry = std::ranges::find(distinct, finding, &decltype(distinct)::value_type::first);
      if (entry == distinct.end()) entry = distinct.insert(entry, {finding, {}});
      entry->second.push_back(rank);
    }
  }
  return distinct;
}

ExitCode examine(const bench::Referee& world) {
  int problems = 0;
  for (const auto& [finding, ranks] : collect(own_findings(), world)) {
    const auto& [topic, text, fix] = finding;
    const bool is_everywhere = std::ssize(ranks) == world.shape().ranks;
    std::println("{:15}{}{}", topic, is_everywhere ? "" : spell_ranks(ranks) + ": ", text);
    if (!fix.empty()) std::println("{:15}{}", "  To fix", fix);
    problems += !fix.empty();
  }
  if (world.rank() == 0) {
    std::println("\n{} problem{} with {} rank{} on {} node{}.", problems, problems == 1 ? "" : "s",
                 world.shape().ranks, world.shape().ranks == 1 ? "" : "s", world.shape().nodes,
                 world.shape().nodes == 1 ? "" : "s");
  }
  return problems == 0 ? ExitCode::fine : ExitCode::failure;
}

}  // namespace

void add_doctor_command(CLI::App& app, ExitCode& code) {
  app.add_subcommand("doctor",
                     "Check whether Tutti would serve a job here, and how well. Run it alone or under mpirun")
      ->callback([&code] {
        expose_component();
        code = bench::run_job(examine);
      });
}

}  // namespace tutti::cli
