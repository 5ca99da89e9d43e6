// Random classic rule files, for tests that compare Tutti's reading with stock's.
#pragma once

#include <algorithm>
#include <cstdint>
#include <format>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "coll_base/collective.hpp"

namespace tutti::test {

/// The same on every standard library, unlike the distributions.
template <class Choices>
auto pick(std::mt19937& random, const Choices& choices) {
  return *std::next(std::begin(choices), random() % std::size(choices));
}
template <class Value>
Value pick(std::mt19937& random, std::initializer_list<Value> choices) {
  return *(choices.begin() + random() % choices.size());
}

struct ClassicFile {
  struct Choice {
    int algorithm = 0;
    int fanout = 0;
    int segment = 0;
  };
  struct Row {
    std::uint64_t size;
    Choice choice;
  };
  struct Block {
    std::uint64_t size;
    std::vector<Row> rows;
  };
  using Menu = std::map<Collective, std::vector<Choice>>;

  /// A later entry for a collective replaces an earlier one.
  std::vector<std::pair<Collective, std::vector<Block>>> collectives;

  /// Keys repeat, and one list in four is out of order.
  ClassicFile(std::mt19937& random, const Menu& menu, const std::vector<std::uint64_t>& ranks,
              const std::vector<std::uint64_t>& sizes) {
    const auto keys = [&random](const std::vector<std::uint64_t>& choices) {
      std::vector<std::uint64_t> values(1 + random() % 3);
      for (std::uint64_t& value : values) value = pick(random, choices);
      if (random() % 4 != 0) std::sort(values.begin(), values.end());
      return values;
    };
    collectives.emplace_back(pick(random, menu).first, std::vector<Block>{});
    for (const auto& entry : menu) collectives.emplace_back(entry.first, std::vector<Block>{});
    for (auto& [collective, blocks] : collectives) {
      const std::vector<Choice>& choices = menu.at(collective);
      for (const std::uint64_t key : keys(ranks)) {
        blocks.push_back({key, {{0, pick(random, choices)}}});
        for (const std::uint64_t size : keys(sizes))
          blocks.back().rows.push_back({size, pick(random, choices)});
      }
    }
  }

  std::string text() const {
    std::string text = std::format("{}\n", collectives.size());
    for (const auto& [collective, blocks] : collectives) {
      text += std::format("{}\n{}\n", index_of(collective), blocks.size());
      for (const Block& block : blocks) {
        text += std::format("{}\n{}\n", block.size, block.rows.size());
        for (const auto& [size, choice] : block.rows) {
          text += std::format("{} {} {} {}\n", size, choice.algorithm, choice.fanout, choice.segment);
        }
      }
    }
    return text;
  }
};

}  // namespace tutti::test
