// What `tutti doctor` reports of this process. host/doctor.h gives the form.
#include <cstring>
#include <format>
#include <system_error>

#include "coll_base/join.hpp"
#include "component/bypass.hpp"
#include "component/job.hpp"
#include "host/doctor.h"

namespace tutti::component {
namespace {

/// A message for stderr, as one paragraph.
std::string as_finding(std::string message) {
  for (std::size_t at = 0; (at = message.find("tutti: ", at)) != std::string::npos;) message.erase(at, 7);
  return message.substr(0, message.find_last_not_of('\n') + 1);
}

}  // namespace

void Job::diagnose(const Note& note) {
  const std::string rivals = obstacle_.empty() && priority_ >= 0 ? describe_rivals(priority_) : "";
  if (!obstacle_.empty()) {
    note("Serving", "no: " + obstacle_, "see \"Where Tutti steps aside\" in the manual's settings.md");
  } else if (priority_ < 0) {
    note("Serving", "no: coll_tutti_priority is negative", "pass --mca coll_tutti_priority 45");
  } else if (!rivals.empty()) {
    note("Serving", "in part: " + as_finding(rivals.substr(0, rivals.find(". Give"))),
         "raise coll_tutti_priority above that, or leave the component out with --mca coll ^NAME");
  } else {
    note("Serving", "yes", "");
  }
  if (engine_) diagnose_node(note);

  const JobRules& rules = rules_.loaded();
  std::vector<std::string> sources;
  for (const JobRules::Source& source : rules.sources) sources.push_back(source.description);
  sources.emplace_back("the defaults");
  note("Rules", tutti::join(sources, ", then "), "");
  if (rules.loaded.has_errors)
    note("Rules", as_finding(rules.loaded.messages), "correct that; until then, none of that source applies");
}

void Job::diagnose_node(const Note& note) {
  std::vector<engine::Link*> links;
  for (std::size_t index = 0; index < node_mates_.size(); ++index) {
    if (engine::Link* const link = engine_->transport().link_to(index)) links.push_back(link);
  }
  if (!why_no_arena_.empty()) {
    note("Shared memory", "none: " + why_no_arena_,
         "check coll_tutti_shared_memory, and the sysctls kernel.shmmax, kernel.shmall and kernel.shmmni");
  } else if (node_mates_.size() == 1) {
    note("Shared memory", "not tried with one rank on the node", "");
  } else if (links.size() + 1 < node_mates_.size()) {
    note("Shared memory", "not shared with all ranks of the node",
         "run a node's ranks as one user and in one IPC namespace (for containers, --ipc=host)");
  } else {
    note("Shared memory", "works", "");
  }

  if (!links.empty()) {
    engine::Arena& mate = *links.front()->arena;
    std::byte first{};
    const int failure = mate.read_owner(mate.header().own_address, &first, 1);
    note("Single copy", failure == 0 ? "works" : "refused: " + std::generic_category().message(failure),
         failure == 0 ? ""
                      : "set kernel.yama.ptrace_scope to 0 or 1, and let containers call process_vm_readv");
  }

  const int cores = CPU_COUNT(&card_.cores.allowed);
  if (roster_->is_crowded()) {
    note("Binding", "ranks take turns on their cores",
         "start at most one rank for each core, with --bind-to core");
  } else {
    note("Binding", std::format("{} processor{} allowed", cores, cores == 1 ? "" : "s"), "");
  }
}

}  // namespace tutti::component

void tutti_diagnose_job(tutti_note_finding* note, void* reader) {
  tutti::component::job().diagnose([&](const char* topic, const std::string& finding, const char* fix) {
    note(reader, topic, finding.c_str(), fix);
  });
}
