#include "observe/callers.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <format>

#include "engine/support.hpp"

namespace tutti::observe {
namespace {

/// As addr2line takes it, or empty for a frame of Tutti or Open MPI.
std::string place_of(const std::stacktrace_entry& frame) {
  const auto address = static_cast<Offset>(frame.native_handle());
  Dl_info object;
  if (dladdr(engine::displaced(nullptr, address), &object) == 0) return std::format("{:#x}", address);
  const std::string file = std::filesystem::path(object.dli_fname).filename();
  const auto is_its_prefix = [&file](std::string_view prefix) { return file.starts_with(prefix); };
  if (std::ranges::any_of(std::array{"mca_", "libmca_", "libmpi.", "libmpi_", "libopen-pal.", "libopen_mpi."},
                          is_its_prefix))
    return "";
  return std::format("{}+{:#x}", file, address - engine::offset_of(object.dli_fbase));
}

/// "solve (cg.c:88)", or as much of it as is known.
std::string source_of(const std::stacktrace_entry& frame) {
  const std::string file = frame.source_file();
  if (file.empty()) return frame.description();
  return std::format("{} ({}:{})", frame.description(), std::filesystem::path(file).filename().string(),
                     frame.source_line());
}

}  // namespace

std::string spell_call_stack() {
  std::string text;
  for (const std::stacktrace_entry& frame : std::stacktrace::current()) {
    const std::string place = frame ? place_of(frame) : "";
    if (place.empty()) continue;
    const std::string source = source_of(frame);
    text += std::format("    {}{}at {}\n", source, source.empty() ? "" : " ", place);
    if (frame.description() == "main") break;
  }
  return text;
}

const profile::Caller* Callers::find(const char* datatype, const char* operation) {
  constexpr int deepest = 24;
  const std::stacktrace stack = std::stacktrace::current(1, deepest);
  const std::scoped_lock lock(mutex_);
  for (const std::stacktrace_entry& frame : stack) {
    const auto [known, is_new] = places_.try_emplace(frame);
    if (is_new) known->second = place_of(frame);
    if (!known->second.empty()) return &*callers_.emplace(known->second, datatype, operation).first;
  }
  return &*callers_.emplace("", datatype, operation).first;
}

std::map<std::string, std::string> Callers::describe_places() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, std::string> sources;
  for (const auto& [frame, place] : places_) {
    if (const std::string source = place.empty() ? "" : source_of(frame); !source.empty())
      sources[place] = source;
  }
  return sources;
}

}  // namespace tutti::observe
