// A page that needs no other file and runs no script.
#pragma once

#include <string>
#include <string_view>

namespace tutti::report {

/// Makes any text safe between tags and in attributes.
std::string escape(std::string_view text);

/// An element around plain text.
std::string element(std::string_view tag, std::string_view text);

/// The title and the caption are plain text, and the content is markup.
std::string figure(std::string_view caption, std::string_view content);
std::string side_by_side(std::string_view figures);
std::string page(std::string_view title, std::string_view content);

}  // namespace tutti::report
