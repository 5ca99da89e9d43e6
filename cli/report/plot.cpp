#include "cli/report/plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "cli/report/html.hpp"
#include "cli/report/units.hpp"
#include "coll_base/rules/rule.hpp"

namespace tutti::report {
namespace {

/// A generous mean, at the page's font size.
constexpr double letter_width = 7;
constexpr double line_height = 14;
constexpr std::size_t longest_label = 56;

/// A line for each decade, and at 2 and 5 between them where there is room.
Axis time_axis(double least_position, double most_position) {
  const double margin =
      std::max(0.05 * (most_position - least_position), 0.3 - (most_position - least_position) / 2);
  Axis axis{least_position - margin, most_position + margin, "time per call", {}, true};
  for (auto decade = static_cast<int>(std::floor(axis.start)); decade <= axis.end; ++decade) {
    for (const int digit : {1, 2, 5}) {
      const double seconds = digit * std::pow(10, decade);
      const double at = std::log10(seconds);
      if (at >= axis.start && at <= axis.end && (digit == 1 || axis.end - axis.start < 2.5))
        axis.ticks.push_back({at, spell_seconds(seconds)});
    }
  }
  return axis;
}

}  // namespace

double size_position(Bytes bytes) { return bytes == 0 ? -1 : std::log2(static_cast<double>(bytes)); }

double time_position(double seconds) { return std::log10(std::clamp(seconds, 1e-9, 1e9)); }

Axis size_axis(Bytes least, Bytes most, std::size_t most_ticks) {
  Axis axis{size_position(least) - 0.75, size_position(most) + 0.75, "bytes"};
  const auto step = static_cast<int>(std::ceil((axis.end - axis.start) / static_cast<double>(most_ticks)));
  if (least == 0) axis.ticks.push_back({-1, "0"});
  for (int power = least == 0 && step > 1 ? step : 0; power <= axis.end && power < 64; power += step) {
    if (power >= axis.start)
      axis.ticks.push_back({static_cast<double>(power), spell_size(Bytes{1} << power)});
  }
  return axis;
}

Axis duration_axis(double most_seconds, std::string title) {
  Axis axis{0, std::max(most_seconds, 1e-9) * 1.02, std::move(title), {}, true};
  const double decade = std::pow(10, std::floor(std::log10(axis.end)));
  const double leading = axis.end / decade;
  const double step = decade * (leading > 6 ? 2 : leading > 3 ? 1 : leading > 1.2 ? 0.5 : 0.2);
  for (int i = 0; i * step <= axis.end; ++i) axis.ticks.push_back({i * step, spell_seconds(i * step)});
  return axis;
}

Axis row_axis(const std::vector<std::string>& labels) {
  Axis axis{static_cast<double>(labels.size()), 0};
  for (const std::string& label : labels)
    axis.ticks.push_back({static_cast<double>(axis.ticks.size()) + 0.5, label});
  return axis;
}

Plot::Plot(std::string name, Axis x, Axis y, int width, int height)
    : name_(std::move(name)), x_(std::move(x)), y_(std::move(y)), width_(width), height_(height) {}

void Plot::add_tile(const Area& area, std::string_view colour, std::string_view tip,
                    const std::vector<std::string>& lines) {
  const double left = x_of(area.left);
  const double top = y_of(area.top);
  const double width = x_of(area.right) - left;
  const double height = y_of(area.bottom) - top;
  const double gap = std::min(width, height) > 10 ? 0.5 : 0;
  marks_ += std::format(
      R"(<rect class="tile" x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" fill="{}">{}</rect>)",
      left + gap, top + gap, width - 2 * gap, height - 2 * gap, colour, element("title", tip));
  double baseline = top + (height - line_height * (static_cast<double>(lines.size()) - 1)) / 2 + 4;
  for (const std::string& line : lines) {
    if (static_cast<double>(line.size()) * letter_width <= width) {
      marks_ += std::format(
          R"(<text class="label" x="{:.1f}" y="{:.1f}" text-anchor="middle" fill="#fff">{}</text>)",
          left + width / 2, baseline, escape(line));
    }
    baseline += line_height;
  }
  marks_ += '\n';
}

void Plot::add_curve(const Curve& curve) {
  std::string points;
  std::string dots;
  const bool is_halo = curve.style == Curve::Style::halo;
  for (const Dot& dot : curve.dots) {
    const double x = x_of(size_position(dot.bytes));
    const double y = y_of(time_position(dot.seconds));
    if (dot.is_wrong) {
      dots += std::format(
          R"(<path d="M{:.1f} {:.1f}m-5 -5l10 10m0 -10l-10 10" stroke="{}" stroke-width="2.5">{}</path>)", x,
          y, curve.colour, element("title", dot.tip));
    } else {
      points += std::format("{:.1f},{:.1f} ", x, y);
      dots += std::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}">{}</circle>)", x, y,
                          is_halo ? 6 : 3, curve.colour, element("title", dot.tip));
    }
  }
  marks_ +=
      std::format(R"(<g class="curve"><polyline points="{}" fill="none" stroke="{}" stroke-width="{}" )"
                  R"(stroke-dasharray="{}">{}</polyline>{}</g>)",
                  points, curve.colour, is_halo ? 8 : 1.6,
                  curve.style == Curve::Style::dashed ? "5 3" : "none", element("title", curve.name), dots);
  marks_ += '\n';
}

std::string Plot::svg() const {
  constexpr std::string_view grid_line = R"(<path d="{}" stroke="#e3e6ec"/>)";
  std::string axes;
  for (const auto& [at, label] : x_.ticks) {
    const int length = x_.has_grid ? height_ + 4 : 4;
    axes += std::format(grid_line, std::format("M{:.1f} {}v-{}", x_of(at), height_ + 4, length));
    axes += std::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x_of(at), height_ + 17,
                        escape(label));
  }
  std::size_t longest = 0;
  for (const auto& [at, label] : y_.ticks) {
    longest = std::clamp(label.size(), longest, longest_label);
    if (y_.has_grid) axes += std::format(grid_line, std::format("M0 {:.1f}h{}", y_of(at), width_));
    axes += std::format(R"(<text x="-6" y="{:.1f}" text-anchor="end">{}</text>)", y_of(at) + 4,
                        escape(std::format("{:.{}}", label, longest_label)));
  }
  const int left =
      static_cast<int>(static_cast<double>(longest) * letter_width) + (y_.title.empty() ? 12 : 30);
  constexpr std::string_view title_style = R"(text-anchor="middle" fill="#5b6577")";
  return std::format(R"(<svg role="img" aria-label="{0}" width="{1}" viewBox="-{2} -8 {1} {3}">)"
                     "\n",
                     escape(name_), left + width_ + 24, left, height_ + 48) +
         axes +
         std::format(R"(<rect width="{}" height="{}" fill="none" stroke="#aab1bd"/>)"
                     "\n",
                     width_, height_) +
         std::format(R"(<text x="{}" y="{}" {}>{}</text>)"
                     "\n",
                     width_ / 2, height_ + 34, title_style, escape(x_.title)) +
         std::format(R"svg(<text transform="translate(-{} {}) rotate(-90)" {}>{}</text>)svg"
                     "\n",
                     left - 12, height_ / 2, title_style, escape(y_.title)) +
         marks_ + "</svg>";
}

std::string time_plot(std::string name, std::span<const Curve> curves, int width, int height) {
  Interval sizes{unbounded, 0};
  double fastest = HUGE_VAL;
  double slowest = 0;
  for (const Curve& curve : curves) {
    for (const Dot& dot : curve.dots) {
      sizes = {std::min(sizes.first, dot.bytes), std::max(sizes.last, dot.bytes)};
      fastest = std::min(fastest, dot.seconds);
      slowest = std::max(slowest, dot.seconds);
    }
  }
  Plot plot(std::move(name), size_axis(sizes.first, sizes.last, width / 44),
            time_axis(time_position(fastest), time_position(slowest)), width, height);
  for (const Curve& curve : curves) plot.add_curve(curve);
  return plot.svg();
}

std::string legend(std::span<const Swatch> swatches) {
  std::string html;
  for (const auto& [colour, label] : swatches)
    html += std::format(R"(<span><i style="background:{}"></i>{}</span>)", colour, escape(label));
  return std::format("<div class=legend>{}</div>\n", html);
}

std::string category_colour(std::size_t index) {
  // Dark enough for white labels.
  constexpr std::array colours{"#2a6fbb", "#d9700f", "#23905a", "#c43a4b", "#7d55b8", "#1797ad",
                               "#8a5a3c", "#cf5aa5", "#868c12", "#1d3a6e", "#7a1f4d", "#0f5c4f",
                               "#b08a00", "#6b7a90", "#7f8fe0", "#e0705c"};
  return colours[index % colours.size()];
}

std::string heat_colour(double fraction) {
  return std::format("hsl({:.0f},70%,{:.0f}%)", 170 + 65 * fraction, 84 - 60 * fraction);
}

}  // namespace tutti::report
