// The job's rules, which MPI_T can change between one communicator and the next.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <vector>

#include "coll_base/rules/sources.hpp"
#include "coll_base/selector.hpp"

namespace tutti::component {

/// The rules at one time. Communicators of one shape share a selector.
class Edition {
 public:
  explicit Edition(Rules rules) : rules_(std::move(rules)) {}

  const Rules& rules() const { return rules_; }
  const Selector& selector_for(const Shape& shape, Cpu cpu, bool is_reproducible);

 private:
  Rules rules_;
  std::mutex mutex_;
  std::map<std::tuple<int, int, int, bool>, Selector> selectors_;
};

class RuleBook {
 public:
  /// Reads the settings and the files.
  RuleBook();

  /// What the job started with. The rules themselves are in `first_edition`.
  const JobRules& loaded() const { return loaded_; }
  const Edition& first_edition() const { return *first_; }
  /// With the forced algorithms as they are now. If they have changed, `messages` gets what is new to say.
  std::shared_ptr<Edition> current_edition(LoadedRules& messages);

 private:
  struct Watched {
    int handle;
    int value;
  };
  SettingLookup watching_lookup();

  std::mutex mutex_;
  std::vector<Watched> watched_;
  JobRules loaded_;
  std::shared_ptr<Edition> first_;
  std::shared_ptr<Edition> current_;
};

}  // namespace tutti::component
