// Where in the program a call comes from.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <stacktrace>
#include <string>

#include "observe/profile.hpp"

namespace tutti::observe {

/// One line for each of the program's frames on this thread's stack.
std::string spell_call_stack();

/// Any thread may use it.
class Callers {
 public:
  /// For the current call. The result lasts as long as this object.
  const profile::Caller* find(const char* datatype, const char* operation);
  /// The function and line at each place. That reads the program's debug information, which can take seconds.
  std::map<std::string, std::string> describe_places() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::stacktrace_entry, std::string> places_;  ///< empty for the frames of Tutti and Open MPI
  std::set<profile::Caller> callers_;
};

}  // namespace tutti::observe
