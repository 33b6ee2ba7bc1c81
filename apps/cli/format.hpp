#pragma once

#include <string>
#include <vector>

/// Figures as people read them.
namespace faultline::apps {

/// Rows of texts. The first row is the heading.
using Table = std::vector<std::vector<std::string>>;

/// Such as "97.40%".
std::string percent(double share, int decimals = 2);
/// Such as "45 s" or "3 min 20 s".
std::string duration(double seconds);
/// Rows in aligned columns.
std::string table(const Table& rows);

}  // namespace faultline::apps
