#include "cli/report/html.hpp"

#include <format>

#include "coll_base/rules/words.hpp"

namespace tutti::report {
namespace {

constexpr std::string_view style_sheet = R"(
:root { color-scheme: light; }
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2430; max-width: 1180px; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.7rem; margin-bottom: .3rem; overflow-wrap: anywhere; }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .3rem; padding-top: .8rem; border-top: 1px solid #dde1e7; }
p { margin: .3rem 0 .7rem; color: #4a5465; max-width: 60rem; }
nav a { margin-right: .9rem; color: #1c5fa8; display: inline-block; }
summary { cursor: pointer; color: #1c5fa8; margin: .5rem 0; }
figure { margin: .6rem 0; max-width: 100%; }
figcaption { font-weight: 600; }
.row { display: flex; flex-wrap: wrap; column-gap: 2rem; }
svg { max-width: 100%; height: auto; font-size: 12px; fill: #1d2430; }
svg .tile:hover, svg circle:hover { stroke: #000; stroke-width: 1.5; }
svg:has(.curve:hover) .curve:not(:hover) { opacity: .15; }
svg .label { pointer-events: none; }
.legend { display: flex; flex-wrap: wrap; gap: .1rem 1rem; font-size: 13px; margin: .3rem 0; }
.legend i { display: inline-block; width: .9em; height: .9em; margin-right: .35em; vertical-align: -.1em; border-radius: 2px; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13.5px; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .55rem; text-align: left; vertical-align: top; }
th { border-bottom: 2px solid #c5cbd5; white-space: nowrap; }
tbody:nth-of-type(even) { background: #f4f6f9; }
.number { text-align: right; white-space: nowrap; }
.detail { color: #5b6577; padding: 0 .55rem .3rem 1.6rem; font-size: 12.5px; overflow-wrap: anywhere; }
)";

}  // namespace

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      escaped += c;
    } else {
      escaped += std::format("&#{:d};", c);
    }
  }
  return escaped;
}

std::string element(std::string_view tag, std::string_view text) {
  return std::format("<{0}>{1}</{0}>", tag, escape(text));
}

std::string figure(std::string_view caption, std::string_view content) {
  return std::format("<figure>{}{}</figure>\n", element("figcaption", caption), content);
}

std::string side_by_side(std::string_view figures) {
  return std::format("<div class=row>{}</div>\n", figures);
}

std::string page(std::string_view title, std::string_view content) {
  return std::format(R"(<!doctype html>
<html lang=en>
<meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'">
{}
<style>{}</style>
{}
{}</html>
)",
                     element("title", title), style_sheet, element("h1", title), content);
}

}  // namespace tutti::report
