#pragma once

#include <memory>

#include "core/context.hpp"
#include "data/images.hpp"
#include "oracle/models/network.hpp"

namespace faultline::oracle {

/// A classifier of the calling program, for images of this shape. Keeps a reference to it.
std::unique_ptr<Network> subject_network(const Subject& subject, data::ImageShape images);

}  // namespace faultline::oracle
