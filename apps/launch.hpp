#pragma once

#include <string>
#include <vector>

#include "core/monitor.hpp"
#include "core/path.hpp"

/// This process: its signals, its ranks, and where it is installed.
namespace faultline::apps {

/// For the program's `main`. A program that links Faultline keeps its own signals, and its own MPI.
void own_the_process();

/// From now on the first Ctrl-C, SIGTERM or hang-up asks the running job to stop, and the second
/// kills it. Before this, either ends the program at once, since there is nothing to keep.
void catch_interrupts();

/// Joins the other ranks, when an MPI launcher started several with these same words.
void join_ranks(const std::vector<std::string>& words, Monitor& monitor);

/// A path in the prefix that holds `bin/faultline`. A build folder is laid out alike.
Path installed(const Path& path);

}  // namespace faultline::apps
