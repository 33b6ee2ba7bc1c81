#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/monitor.hpp"

namespace faultline {

/// Borrowed images, laid out [count, height, width, channels], with one channel or RGB.
struct Batch {
  std::size_t count = 0;
  int height = 0;
  int width = 0;
  int channels = 0;
  std::span<const std::uint8_t> pixels;
};

/// A classifier that lives in the calling program. It is tested as a black box.
struct Subject {
  /// What stands for it in place of a model's file.
  std::string name;
  /// Logits or probabilities, [count, classes]. An exception ends the work, with its message.
  std::function<std::vector<float>(const Batch& images)> scores;
  /// Whether several threads may call `scores` at once.
  bool is_thread_safe = false;
};

enum class Device : std::uint8_t { cpu, cuda };

/// Where one call runs, and whom it talks to. Nothing of it carries over to the next call.
struct Context {
  Monitor* monitor = nullptr;  ///< Null for silence.
  std::optional<int> threads;  ///< By default, all cores.
  Device device = Device::cpu;
  std::vector<Subject> subjects;
};

}  // namespace faultline
