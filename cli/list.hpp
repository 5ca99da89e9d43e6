// `tutti list`: the catalogue for people, for programs and for the manual.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coll_base/catalogue.hpp"

namespace tutti::cli {

std::vector<std::string_view> level_names_of(const Algorithm& algorithm);
std::vector<std::string_view> needs_of(const Algorithm& algorithm);

std::string catalogue_text(std::span<const Collective> collectives);
std::string catalogue_json(std::span<const Collective> collectives);
/// docs/algorithms.md.
std::string catalogue_markdown(std::span<const Collective> collectives);

}  // namespace tutti::cli
