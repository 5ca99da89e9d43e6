#include "component/learned_file.hpp"

#include <format>
#include <ranges>

#include "coll_base/rules/writer.hpp"
#include "component/job_tree.hpp"

namespace tutti::component {
namespace {

constexpr const char* learned_setting = "coll_tutti_learned";
constexpr std::string_view learned_heading =
    "# What `auto` found fastest in a job. Tutti's defaults serve all other calls.\n";

/// Paragraphs of rules, by the conditions of their first. Where communicators disagree, the first to come
/// counts.
class Paragraphs {
 public:
  void add(std::string_view text) {
    for (const auto part : std::views::split(text, std::string_view("\n\n"))) {
      const std::string_view paragraph(part);
      if (!paragraph.empty())
        by_calls_.try_emplace(std::string(paragraph.substr(0, paragraph.find("->"))), paragraph);
    }
  }
  std::string text() const {
    std::string all;
    for (const auto& [calls, paragraph] : by_calls_) all += paragraph + "\n\n";
    return all;
  }

 private:
  std::map<std::string, std::string> by_calls_;
};

}  // namespace

LearnedFile::LearnedFile(const std::string& pattern, std::uint32_t rank)
    : file_(learned_setting, pattern, rank == 0), rank_(rank) {}

void LearnedFile::write(const engine::Lessons& lessons, const Rules& rules,
                        std::span<const std::uint32_t> nodes) const noexcept {
  Paragraphs found;
  or_warn(learned_setting, "the file will lack some ranks", [&] {
    for (const auto& [key, lesson] : lessons.all()) {
      std::string paragraph;
      for (const Rule& rule : lesson.rules) paragraph += spell(rule) + '\n';
      found.add(paragraph + '\n');
    }
  });
  const std::string text =
      JobTree(learned_setting, rank_, nodes)
          .collect([&](const std::string& part) { found.add(part); }, [&] { return found.text(); });
  if (rank_ != 0) return;
  or_warn(learned_setting, "the file is lost", [&] {
    Rules earlier = rules;
    std::erase_if(earlier, [this](const Rule& rule) {
      std::error_code other_kind;
      return !std::filesystem::equivalent(*rule.origin.source, file_.path(), other_kind);
    });
    file_.write(std::format("{}\n{}{}", learned_heading, text, write_native(earlier)),
                [](const std::string& path) {
                  return std::filesystem::file_size(path) > learned_heading.size() + 1;
                });
  });
}

}  // namespace tutti::component
