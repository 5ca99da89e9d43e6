// What a reader makes of one source.
#pragma once

#include <format>
#include <memory>
#include <vector>

#include "coll_base/rules/diagnostics.hpp"
#include "coll_base/rules/files.hpp"
#include "coll_base/rules/regions.hpp"

namespace tutti {

class Reading : public Diagnostics {
 public:
  explicit Reading(const SourceText& source) : Diagnostics(source), source_(&source) {}

  const SourceText& source() const { return *source_; }

  /// Sets the rule's origin.
  void add(Rule rule, Span where) {
    count(rule.conditions, where);
    rule.origin = source_->origin_of(where);
    rules.push_back(std::move(rule));
    spans.push_back(where);
  }
  void add(LeftToDefaults calls, Span where) {
    count(calls.conditions, where);
    left_to_defaults.push_back(std::move(calls));
  }

  void keep_only(std::size_t first_rules) {
    rules.resize(first_rules);
    spans.resize(first_rules);
  }

  /// Warns of something that stock Open MPI takes in another sense, so that the file is kept from it.
  template <class... Args>
  void differs_from_stock(Span where, std::format_string<Args...> text, Args&&... args) {
    stock_misreads = true;
    warning(where, text, std::forward<Args>(args)...);
  }

  Format format = Format::native;
  Rules rules;
  std::vector<Span> spans;  ///< one for each rule
  std::vector<LeftToDefaults> left_to_defaults;
  bool stock_misreads = false;

 private:
  void count(const std::shared_ptr<const Conditions>& conditions, Span where) {
    if (rules.size() + left_to_defaults.size() >= limits::rules) {
      fatal(where, "more than the limit of {} rules", limits::rules);
    }
    if (!rules.empty() && rules.back().conditions == conditions) return;
    for (const Key& key : condition_keys) ranges_ += (*conditions.*key.values).size();
    if (ranges_ > limits::items) fatal(where, "more than the limit of {} ranges", limits::items);
  }

  const SourceText* source_;
  std::size_t ranges_ = 0;
};

void read_native(Reading& reading);
/// Classic, node-level and HAN files. Sets the format that it found.
void read_counted(const ReadOptions& options, Reading& reading);
void read_json(const ReadOptions& options, Reading& reading);

/// Warns of rules that no call can reach.
void lint(Reading& reading);

}  // namespace tutti
