#pragma once

#include <string>

#include "core/monitor.hpp"
#include "core/path.hpp"

namespace faultline::oracle {

/// True for "hf:ORG/NAME" and "hf:ORG/NAME@REVISION".
inline bool is_hub_name(const Path& path) { return path.native().starts_with("hf:"); }

/// The folder in the Hugging Face cache that holds such a model's settings and weights. What is
/// missing is downloaded, and the monitor is told first. Without a connection, the cache alone
/// serves.
Path hub_snapshot(const std::string& name, Monitor& monitor);

/// The value of the first of these environment variables that has one, or else nothing.
std::string first_variable(std::initializer_list<const char*> names);
/// Where programs keep their caches.
Path user_cache_folder();
/// Where Faultline keeps what it has computed.
Path own_cache_folder();

}  // namespace faultline::oracle
