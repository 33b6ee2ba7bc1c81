#pragma once

#include <vector>

#include "apps/arguments.hpp"
#include "core/monitor.hpp"
#include "engine/options.hpp"
#include "engine/options/option.hpp"

namespace faultline::apps {

/// `--methods`.
Options methods_table(Words& lists);

/// Each entry of `--methods`, such as `pgd:epsilon=0.1` or `mine.ini`, over the shared options.
std::vector<ComparedMethod> compared_methods(const Arguments& shared, Monitor& monitor);

}  // namespace faultline::apps
