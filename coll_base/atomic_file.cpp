#include "coll_base/atomic_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <format>
#include <memory>
#include <random>
#include <system_error>

namespace tutti {
namespace {

namespace fs = std::filesystem;

/// A new file beside the target, so that renaming it cannot cross file systems.
class Draft {
 public:
  explicit Draft(const std::string& path) : name_(path) {
    std::error_code error;
    target_ = fs::weakly_canonical(path, error);
    if (error) throw std::system_error(error, "cannot write " + name_);
    const fs::file_status status = fs::status(target_);
    if (fs::exists(status)) {
      if (!fs::is_regular_file(status))
        throw std::runtime_error("cannot write " + name_ + ": not a regular file");
      require(access(target_.c_str(), W_OK) == 0);
    }
    path_ = std::format("{}.{:08x}.tmp", target_.string(), std::random_device{}());
    stream_.reset(std::fopen(path_.c_str(), "wxe"));
    require(stream_ != nullptr);
    if (fs::exists(status)) fs::permissions(path_, status.permissions(), error);
  }
  ~Draft() { std::remove(path_.c_str()); }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  void commit(std::string_view content) const {
    require(std::fwrite(content.data(), 1, content.size(), stream_.get()) == content.size());
    require(std::fflush(stream_.get()) == 0 && fsync(fileno(stream_.get())) == 0);
    require(std::rename(path_.c_str(), target_.c_str()) == 0);
  }

 private:
  void require(bool succeeded) const {
    const int cause = errno;
    if (!succeeded) throw std::system_error(cause, std::generic_category(), "cannot write " + name_);
  }

  std::string name_;
  fs::path target_;
  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, &std::fclose};
};

}  // namespace

void replace_file(const std::string& path, std::string_view content) { Draft(path).commit(content); }

void require_writable(const std::string& path) { const Draft draft(path); }

}  // namespace tutti
