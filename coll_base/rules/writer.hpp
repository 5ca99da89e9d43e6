// Writes rules in the native language.
#pragma once

#include <string>

#include "coll_base/rules/rule.hpp"

namespace tutti {

/// "4", "2..16", "..4K".
std::string spell(const Interval& interval, bool is_size);

/// "nodes=2.. bytes=..4K"; empty if no key is given.
std::string spell(const Conditions& conditions);

/// One line without its end: "allreduce nodes=2.. bytes=..4K -> ring segment=0". The origin is not needed.
std::string spell(const Rule& rule);

/// A line for each rule, in aligned columns. Neighbours that differ only in their collective share a line.
std::string write_native(const Rules& rules);

}  // namespace tutti
