#include "observe/matrix.hpp"

#include <algorithm>

namespace tutti::profile {

void combine_flows(std::vector<Flow>& flows) {
  const auto precedes = [](const Flow& left, const Flow& right) {
    return left.from != right.from ? left.from < right.from : left.to < right.to;
  };
  if (!std::is_sorted(flows.begin(), flows.end(), precedes)) std::sort(flows.begin(), flows.end(), precedes);
  std::size_t kept = 0;
  for (const Flow& flow : flows) {
    if (kept == 0 || precedes(flows[kept - 1], flow)) {
      flows[kept++] = flow;
    } else {
      flows[kept - 1].bytes += flow.bytes;
      flows[kept - 1].messages += flow.messages;
    }
  }
  flows.resize(kept);
}

Matrix::Matrix(std::vector<Flow> flows, std::uint32_t grain) : flows_(std::move(flows)), grain_(grain) {
  round_to_grain();
}

void Matrix::round_to_grain() {
  for (Flow& flow : flows_) {
    flow.from &= ~(grain_ - 1);
    flow.to &= ~(grain_ - 1);
  }
  combine_flows(flows_);
}

void Matrix::add(const Matrix& other, std::size_t limit) {
  flows_.insert(flows_.end(), other.flows_.begin(), other.flows_.end());
  grain_ = std::max(grain_, other.grain_);
  for (round_to_grain(); flows_.size() > limit; round_to_grain()) grain_ *= 2;
}

}  // namespace tutti::profile
