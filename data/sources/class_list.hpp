#pragma once

#include <functional>

#include "data/sources/source.hpp"

namespace faultline::data {

/// The names in a file with a class on each line, without its comments and its heading. `is_label`
/// says whether a line is one of the data's labels, and `needed` how many classes those reach.
std::vector<std::string> read_class_list(const Path& path,
                                         const std::function<bool(const std::string&)>& is_label,
                                         std::size_t needed);

}  // namespace faultline::data
