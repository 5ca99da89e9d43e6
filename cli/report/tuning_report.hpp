// What `tutti tune` has measured, for the terminal and as a page.
#pragma once

#include <string>

#include "cli/tune/measurements.hpp"

namespace tutti::report {

std::string tuning_text(const tune::Measurements& measurements, std::size_t most_rows);
std::string tuning_page(const tune::Measurements& measurements);

}  // namespace tutti::report
