// `tutti verify`: runs a sweep over catalogue entries, on several threads, and prints what it finds.
#pragma once

#include <vector>

#include "verify/sweep.hpp"

namespace tutti::cli {

/// Whether all plans were right.
bool verify_subjects(const std::vector<verify::Subject>& subjects, const verify::Sweep& sweep,
                     unsigned threads);

}  // namespace tutti::cli
