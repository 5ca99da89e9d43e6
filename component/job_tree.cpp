#include "component/job_tree.hpp"

#include <chrono>
#include <format>
#include <ranges>

#include "host/profile.h"

namespace tutti::component {
namespace {

constexpr const char* incomplete = "the file will lack some ranks";

void require_delivery(bool has_arrived, std::uint32_t peer) {
  if (!has_arrived) throw std::runtime_error(std::format("cannot exchange figures with rank {}", peer));
}

void send_text(std::uint32_t rank, const std::string& text) {
  const std::size_t size = text.size();
  require_delivery(
      tutti_host_send_to(rank, &size, sizeof size) && tutti_host_send_to(rank, text.data(), size), rank);
}

std::string receive_text(const char* setting, std::uint32_t rank) {
  std::size_t size = 0;
  require_delivery(tutti_host_receive_from(rank, &size, sizeof size), rank);
  std::string text;
  // Without room the message is cut short, which still lets its sender finish.
  or_warn(setting, "out of memory", [&] { text.resize(size); });
  require_delivery(tutti_host_receive_from(rank, text.data(), text.size()), rank);
  return text;
}

std::int64_t nanoseconds_now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

JobTree::JobTree(const char* setting, std::uint32_t rank, std::span<const std::uint32_t> nodes)
    : setting_(setting), rank_(rank), parent_(rank & (rank - 1)), nodes_(nodes) {
  for (std::uint32_t distance = 1; (rank & distance) == 0 && rank + distance < nodes.size(); distance *= 2)
    children_.push_back(rank + distance);
}

std::string JobTree::collect(const std::function<void(const std::string&)>& take,
                             const std::function<std::string()>& give) const noexcept {
  for (const std::uint32_t child : children_) {
    or_warn(setting_, incomplete, [&] {
      if (const std::string text = receive_text(setting_, child); !text.empty()) take(text);
    });
  }
  std::string text;
  or_warn(setting_, incomplete, [&] { text = give(); });
  if (rank_ == 0) return text;
  or_warn(setting_, incomplete, [&] { send_text(parent_, text); });
  return {};
}

std::string JobTree::spread(std::string text) const noexcept {
  if (rank_ != 0) or_warn(setting_, incomplete, [&] { text = receive_text(setting_, parent_); });
  for (const std::uint32_t child : std::views::reverse(children_))
    or_warn(setting_, incomplete, [&] { send_text(child, text); });
  return text;
}

// Of a few round trips, the shortest tells best. The ranks of one node share a clock, and need only the
// offset.
std::int64_t JobTree::clock_offset() const noexcept {
  const auto trips_with = [this](std::uint32_t other) { return nodes_[other] == nodes_[rank_] ? 1 : 16; };
  std::int64_t offset = 0;
  struct {
    std::int64_t time;
    std::int64_t offset;
  } reply{};
  std::int64_t shortest = INT64_MAX;
  for (int trip = 0; rank_ != 0 && trip < trips_with(parent_); ++trip) {
    const std::int64_t asked = nanoseconds_now();
    tutti_host_send_to(parent_, nullptr, 0);
    tutti_host_receive_from(parent_, &reply, sizeof reply);
    const std::int64_t took = nanoseconds_now() - asked;
    if (took >= shortest) continue;
    shortest = took;
    offset = reply.offset + (trips_with(parent_) == 1 ? 0 : reply.time - (asked + took / 2));
  }
  for (const std::uint32_t child : std::views::reverse(children_)) {
    for (int trip = 0; trip < trips_with(child); ++trip) {
      tutti_host_receive_from(child, nullptr, 0);
      reply = {nanoseconds_now(), offset};
      tutti_host_send_to(child, &reply, sizeof reply);
    }
  }
  return offset;
}

}  // namespace tutti::component
