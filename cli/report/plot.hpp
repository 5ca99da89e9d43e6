// Draws every plot of every report, as inline SVG. All strings are plain text. A tip shows under the pointer.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coll_base/collective.hpp"

namespace tutti::report {

struct Axis {
  struct Tick {
    double at;
    std::string label;
  };
  /// From left to right, or from bottom to top.
  double start = 0;
  double end = 1;
  std::string title{};
  std::vector<Tick> ticks{};
  bool has_grid = false;
};

/// Places on the two logarithmic axes.
double size_position(Bytes bytes);
double time_position(double seconds);

Axis size_axis(Bytes least, Bytes most, std::size_t most_ticks);
/// From 0, and linear.
Axis duration_axis(double most_seconds, std::string title);
/// Row i reaches from i to i + 1, and the first is at the top.
Axis row_axis(const std::vector<std::string>& labels);

struct Area {
  double left;
  double right;
  double top;
  double bottom;
};

struct Dot {
  Bytes bytes;
  double seconds;
  std::string tip;
  bool is_wrong = false;  ///< drawn as a cross, beside the line
};

struct Curve {
  enum class Style { plain, dashed, halo };
  std::string name;
  std::string colour;
  std::vector<Dot> dots{};  ///< by rising size
  Style style = Style::plain;
};

class Plot {
 public:
  /// The size is that of the area between the axes, in pixels.
  Plot(std::string name, Axis x, Axis y, int width, int height);

  /// A line of text that does not fit in the tile is left out.
  void add_tile(const Area& area, std::string_view colour, std::string_view tip,
                const std::vector<std::string>& lines = {});
  void add_curve(const Curve& curve);
  std::string svg() const;

 private:
  double x_of(double position) const { return (position - x_.start) / (x_.end - x_.start) * width_; }
  double y_of(double position) const { return (y_.end - position) / (y_.end - y_.start) * height_; }

  std::string name_;
  Axis x_;
  Axis y_;
  int width_;
  int height_;
  std::string marks_;
};

/// Time against size, both logarithmic. There must be a dot.
std::string time_plot(std::string name, std::span<const Curve> curves, int width, int height);

struct Swatch {
  std::string colour;
  std::string label;
};
std::string legend(std::span<const Swatch> swatches);

/// Colours that tell things apart. They repeat after a while.
std::string category_colour(std::size_t index);
/// From light at 0 to dark at 1.
std::string heat_colour(double fraction);

}  // namespace tutti::report
