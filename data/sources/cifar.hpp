#pragma once

#include "data/sources/source.hpp"

namespace faultline::data {

/// Reads one binary batch of CIFAR-10, or of CIFAR-100 with its fine labels.
SourcePart read_cifar_batch(Stream& stream, const Path& path);

}  // namespace faultline::data
