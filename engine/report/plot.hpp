#pragma once

#include <string>
#include <vector>

#include "engine/report/render.hpp"

namespace faultline {

/// A line chart whose axes include zero, with each line's name at its end. Its texts are plain.
struct Plot {
  struct Line {
    std::string name;
    std::string colour;  ///< As CSS.
    std::vector<std::pair<double, double>> points;
    std::vector<std::pair<double, double>> band;  ///< Empty, or each point's interval.
  };

  std::string id;
  std::string title;
  std::string x_name;
  bool logarithmic_x = false;  ///< Then the axis starts at 1.
  double least_top = 1e-3;     ///< The y axis reaches at least this.
  double width = 510;
  double height = 272;
  std::vector<Line> lines;

  /// For plot.html. Null when a point is not finite.
  [[nodiscard]] View view() const;
};

}  // namespace faultline
