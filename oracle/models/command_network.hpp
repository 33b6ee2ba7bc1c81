#pragma once

#include "oracle/models/network.hpp"

namespace faultline::oracle {

/// A model in a child process, which `/bin/sh` starts in the folder of `card`. The protocol is in
/// docs/models.md. The child has `timeout` seconds for each batch.
std::unique_ptr<Network> start_command(const std::string& command, const Path& card,
                                       double timeout);

}  // namespace faultline::oracle
