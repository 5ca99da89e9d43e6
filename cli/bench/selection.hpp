// Turns the words of a command line into cells. Bad words throw std::invalid_argument.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cli/bench/cell.hpp"

namespace tutti::bench {

using CallKind = std::pair<Collective, Mode>;

Bytes size_from(const std::string& word);

/// Each word is a size, or a range `A..B` that is crossed in steps of `factor` and includes both ends. The
/// result is sorted.
std::vector<Bytes> sizes_from(std::span<const std::string> words, int factor);

/// `iallreduce` and `allreduce_init` name one mode, and `allreduce` all of `modes`. No word means every
/// collective. The result is sorted.
std::vector<CallKind> calls_from(std::span<const std::string> words, std::span<const Mode> modes);

/// A barrier has one cell, whatever the sizes.
std::vector<Cell> cells_of(std::span<const CallKind> calls, std::span<const Bytes> sizes);

}  // namespace tutti::bench
