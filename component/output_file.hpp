// A file that a job writes at its end, under a name that other jobs may have been given too.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace tutti::component {

class OutputFile {
 public:
  /// In the pattern, %j is the job's id, %p the process's and %% a percent sign. The setting is for messages.
  OutputFile(const char* setting, const std::string& pattern, bool is_writer);

  const std::string& path() const { return path_; }
  /// Replaces what was there when the job began. If another job has written the file since, this one writes
  /// beside it, unless the other had nothing to say.
  void write(const std::string& text,
             const std::function<bool(const std::string& path)>& is_worth_keeping) const noexcept;

 private:
  const char* setting_;
  std::string path_;
  std::filesystem::file_time_type found_;
};

}  // namespace tutti::component
