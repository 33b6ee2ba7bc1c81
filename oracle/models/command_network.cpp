#include "oracle/models/command_network.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include <array>
#include <csignal>
#include <mutex>
#include <optional>
#include <thread>

#include "core/budget.hpp"
#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace faultline::oracle {
namespace {

constexpr Index kMostValuesPerBatch = 1 << 22;
constexpr std::size_t kLongestHeader = 4096;
constexpr const char* kProtocol =
    "Its standard output must carry only the protocol of docs/models.md; print other things to "
    "standard error.";

/// A process whose standard input and output are one socket. Unlike a pipe, that raises no SIGPIPE.
class Child {
 public:
  Child(const std::string& command, Path card, double timeout)
      : card_(std::move(card)), timeout_(timeout) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw std::system_error(errno, std::generic_category());
    socket_ = ends[0];
    posix_spawn_file_actions_t actions{};
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    const Path folder = std::filesystem::absolute(card_).parent_path();
    posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
    // In a group of its own it is spared Ctrl-C, and can be killed with all that it started.
    posix_spawnattr_t attributes{};
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    std::array<const char*, 4> words{"sh", "-c", command.c_str(), nullptr};
    const int error = posix_spawn(&process_, "/bin/sh", &actions, &attributes,
                                  const_cast<char**>(words.data()), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error != 0) {
      close(socket_);
      throw InputError(card_,
                       "its command cannot be started: " + std::generic_category().message(error),
                       "Check the card's `command`.");
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    close(socket_);
    std::ignore = exit_status();
    kill(-process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }

  void start_clock() { clock_ = {}; }

  void send(const void* bytes, std::size_t size) {
    transfer(POLLOUT, size, [&](std::size_t done) {
      return ::send(socket_, static_cast<const char*>(bytes) + done, size - done,
                    MSG_NOSIGNAL | MSG_DONTWAIT);
    });
  }

  void receive(void* bytes, std::size_t size) {
    transfer(POLLIN, size, [&](std::size_t done) {
      return recv(socket_, static_cast<char*>(bytes) + done, size - done, MSG_DONTWAIT);
    });
  }

 private:
  template <class Move>
  void transfer(short event, std::size_t size, Move move) {
    for (std::size_t done = 0; done < size;) {
      if (clock_.seconds() > timeout_) {
        throw InputError(card_,
                         fmt::format("its command gave no answer within {:g} seconds", timeout_),
                         "Check that it flushes its output, or raise `timeout` in the card.");
      }
      pollfd waiting{socket_, event, 0};
      if (poll(&waiting, 1, 100) <= 0) continue;
      const ssize_t moved = move(done);
      if (moved < 0 && (errno == EAGAIN || errno == EINTR)) continue;
      if (moved <= 0)
        throw InputError(
            card_, "its command " + exit_status(),
            "Its own messages, if any, are above. Try it by hand in the card's folder.");
      done += moved;
    }
  }

  /// Gives it a moment to end, and says how it did. It is not reaped, so its number stays ours.
  [[nodiscard]] std::string exit_status() const {
    for (int tries = 0; tries < 100; ++tries) {
      siginfo_t info{};
      if (waitid(P_PID, process_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0) {
        return fmt::format(
            "{} {}", info.si_code == CLD_EXITED ? "ended with status" : "was killed by signal",
            info.si_status);
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return "closed its standard streams";
  }

  Path card_;
  double timeout_;
  Stopwatch clock_;
  int socket_ = -1;
  pid_t process_ = 0;
};

class CommandNetwork final : public Network {
 public:
  CommandNetwork(const std::string& command, const Path& card, double timeout)
      : card_(card), child_(command, card, timeout) {
    facts = {.format = "command", .survives_wrong_input = false};
  }

  [[nodiscard]] std::vector<Matrix> run(const Matrix& rows, const Shape& shape) const override {
    const std::scoped_lock lock(mutex_);
    if (failure_) throw InputError(*failure_);
    try {
      Matrix answers;
      const Index batch = std::clamp<Index>(kMostValuesPerBatch / rows.cols(), 1, 256);
      for (Index first = 0; first < rows.rows(); first += batch) {
        append_rows(answers,
                    exchange(rows.middleRows(first, std::min(batch, rows.rows() - first)), shape));
      }
      return {answers};
    } catch (const InputError& error) {
      failure_ = error;  // The stream is out of step from here on.
      throw;
    }
  }

  [[nodiscard]] Graph graph(const Shape& /*shape*/) const override {
    throw GraphError("it runs in another process");
  }

 private:
  Matrix exchange(const Matrix& rows, const Shape& shape) const {
    const std::string header =
        nlohmann::json{{"shape", with_batch(shape, rows.rows())}}.dump() + "\n";
    child_.start_clock();
    child_.send(header.data(), header.size());
    child_.send(rows.data(), values_of(rows).size_bytes());
    std::string line;
    for (char next = 0; next != '\n' && line.size() < kLongestHeader; line += next)
      child_.receive(&next, 1);
    Matrix answers(rows.rows(), width_in(line, rows.rows()));
    child_.receive(answers.data(), values_of(answers).size_bytes());
    return answers;
  }

  Index width_in(const std::string& line, Index rows) const {
    const nlohmann::json header = nlohmann::json::parse(line, nullptr, false);
    if (header.contains("error") && header["error"].is_string()) {
      throw InputError(card_, "its command failed: " + header["error"].get<std::string>(),
                       "Mend that, or state the model's `resize` and `layout` in the card.");
    }
    const nlohmann::json shape = header.contains("shape") ? header["shape"] : nlohmann::json();
    if (!shape.is_array() || shape.size() != 2 || shape[0] != rows ||
        !shape[1].is_number_integer() || shape[1] < 1 || shape[1] > limits::kClasses ||
        (width_ != 0 && shape[1] != width_)) {
      throw InputError(
          card_,
          fmt::format("its command answered {}, not {{\"shape\": [{}, {}]}}", quote(trim(line)),
                      rows, width_ != 0 ? std::to_string(width_) : "CLASSES"),
          kProtocol);
    }
    return width_ = shape[1];
  }

  Path card_;
  mutable std::mutex mutex_;
  mutable Child child_;
  mutable Index width_ = 0;
  mutable std::optional<InputError> failure_;
};

}  // namespace

std::unique_ptr<Network> start_command(const std::string& command, const Path& card,
                                       double timeout) {
  return std::make_unique<CommandNetwork>(command, card, timeout);
}

}  // namespace faultline::oracle
