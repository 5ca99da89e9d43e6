#include "cli/report/report.hpp"

#include <filesystem>
#include <format>

#include "cli/report/html.hpp"
#include "cli/report/profile_report.hpp"
#include "cli/report/tuning_report.hpp"
#include "coll_base/atomic_file.hpp"
#include "coll_base/rules/words.hpp"
#include "observe/file.hpp"

namespace tutti::report {
namespace {

std::string report_profile(const Options& options) {
  const profile::Profile profile = profile::load_all(options.files);
  if (!options.html_file.empty()) replace_file(options.html_file, profile_page(profile));
  return profile_text(profile, options.most_rows);
}

std::string report_comparison(const Options& options) {
  const std::span files = options.files;
  const auto [headlines, tables] =
      compare(profile::load_all(files.first(1)), profile::load_all(files.last(1)));
  std::string text;
  std::string html;
  for (const std::string& line : headlines) {
    text += printable(line) + '\n';
    html += element("p", line);
  }
  if (!options.html_file.empty())
    replace_file(options.html_file, page("Two profiles compared", html + to_html(tables)));
  return text + to_text(tables, options.most_rows);
}

std::string report_tuning(const Options& options) {
  tune::Measurements measurements;
  for (const std::string& path : options.files) tune::merge(measurements, tune::load_measurements(path));
  if (!options.html_file.empty()) replace_file(options.html_file, tuning_page(measurements));
  return tuning_text(measurements, options.most_rows);
}

}  // namespace

std::string make_report(const Options& options) {
  for (const std::string& path : options.files) {
    if (std::error_code absent; std::filesystem::equivalent(path, options.html_file, absent))
      throw std::runtime_error(
          std::format("--html would overwrite {}, which it reports on", printable(path)));
  }
  if (options.compares) return report_comparison(options);
  try {
    return report_profile(options);
  } catch (const profile::OtherFormat& other) {
    if (other.format != tune::measurements_format) throw;
    return report_tuning(options);
  }
}

}  // namespace tutti::report
