#include "coll_base/atomic_file.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "tests/support/job.hpp"

namespace tutti {
namespace {

namespace fs = std::filesystem;

std::ptrdiff_t count_files(const test::Folder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), {});
}

TEST(AtomicFile, ReplacesTheFileBehindALinkAndKeepsItsPermissions) {
  const test::Folder folder;
  const std::string file = folder.write("file", "old");
  const fs::perms permissions = fs::perms::owner_all | fs::perms::group_read;
  fs::permissions(file, permissions);
  fs::create_symlink(file, folder.path("link"));
  replace_file(folder.path("link"), "new");
  EXPECT_EQ(test::read_file(file), "new");
  EXPECT_EQ(fs::status(file).permissions(), permissions);
  EXPECT_EQ(count_files(folder), 2);
}

TEST(AtomicFile, AFailedWriteLeavesTheOldFile) {
  const test::Folder folder;
  const std::string file = folder.write("file", "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{10, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  EXPECT_THROW(replace_file(file, std::string(100, 'x')), std::runtime_error);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(test::read_file(file), "old");
  EXPECT_EQ(count_files(folder), 1);
}

TEST(AtomicFile, RefusesWhatIsNoPlaceForAFile) {
  const test::Folder folder;
  ASSERT_EQ(mkfifo(folder.path("pipe").c_str(), S_IRWXU), 0);
  for (const char* name : {"", "pipe", "missing/file"}) {
    EXPECT_THROW(require_writable(folder.path(name)), std::runtime_error) << name;
  }
  require_writable(folder.path("file"));
  EXPECT_EQ(count_files(folder), 1);
}

}  // namespace
}  // namespace tutti
