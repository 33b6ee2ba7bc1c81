#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// Figures as people read them.
namespace faultline {

/// Rows of texts. The first row is the heading.
using Table = std::vector<std::vector<std::string>>;

/// Such as "97.40%".
std::string percent(double share, int decimals = 2);
/// Such as "45 s" or "3 min 20 s".
std::string duration(double seconds);
/// Three digits, or a whole number from 1,000 on; "-" for nothing.
std::string figure_text(std::optional<double> value);
/// Such as "1 image" or "2,000 images".
std::string counted(std::int64_t count, const std::string& noun);
/// Such as "a, b and c".
std::string joined_by_and(std::vector<std::string> parts);

/// Up to `count` numbers below `size`, at even distances.
std::vector<std::size_t> evenly_spaced(std::size_t count, std::size_t size);

/// Rows in aligned columns.
std::string table(const Table& rows);

}  // namespace faultline
