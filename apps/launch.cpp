#include "apps/launch.hpp"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <malloc.h>
#include <unistd.h>

#include <csignal>

#include "core/ranks.hpp"
#include "core/text.hpp"

namespace faultline::apps {
namespace {

bool owns_process = false;

/// As Open MPI, MPICH and Slurm announce it.
int launched_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(name)) return parse_whole(value).value_or(1);
  }
  return 1;
}

/// MPI is in a module, so that one machine needs none, and a cluster can build it for its own.
/// Null when that cannot be loaded.
std::unique_ptr<ranks::Transport> start_mpi() {
  void* module =
      dlopen(installed("lib/faultline/libfaultline_mpi.so").c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* start = module == nullptr ? nullptr : dlsym(module, "faultline_start_mpi");
  if (start == nullptr) return nullptr;
  return std::unique_ptr<ranks::Transport>(reinterpret_cast<ranks::Transport* (*)()>(start)());
}

}  // namespace

void own_the_process() {
  owns_process = true;
  // Each batch frees and allocates the same large blocks; giving them back costs page faults.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes is then reported as a full disk is.
}

void catch_interrupts() {
  if (!owns_process) return;
  struct sigaction action{};
  action.sa_handler = [](int) { ranks::request_stop(); };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // What the caller chose to ignore, as nohup does, stays ignored.
    if (signal != SIGHUP || std::signal(SIGHUP, SIG_IGN) != SIG_IGN)
      sigaction(signal, &action, nullptr);
  }
  // Ctrl-C also ends a `tee` behind us, and a last message must not cost the results.
  std::signal(SIGPIPE, SIG_IGN);
}

void join_ranks(const std::vector<std::string>& words, Monitor& monitor) {
  const int launched = launched_ranks();
  if (!owns_process || launched <= 1) return;
  auto transport = start_mpi();
  if (transport == nullptr || transport->count() == 1) {
    // Separate jobs are right to go on. Of several with one output, its lock stops all but one.
    monitor.message(
        Monitor::Level::warning,
        fmt::format(
            "{} ranks were started, but this one works alone, since {}. Build the module for the "
            "launcher's MPI (docs/scale.md), or give --alone.",
            launched,
            transport == nullptr ? std::string("the MPI module cannot be loaded: ") + dlerror()
                                 : "they cannot see each other"));
    return;
  }
  ranks::join(std::move(transport));
  if (ranks::peers(fmt::format("{}", fmt::join(words, "\n"))).count < ranks::count())
    ranks::leave();
}

Path installed(const Path& path) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / path;
}

}  // namespace faultline::apps
