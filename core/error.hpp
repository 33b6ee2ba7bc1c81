#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

namespace faultline {

/// A mistake that the user can mend. The message names the file or option, the cause and the cure.
class InputError : public std::runtime_error {
 public:
  InputError(const std::string& subject, const std::string& cause, const std::string& cure)
      : std::runtime_error(subject + ": " + cause + ".\n" + cure) {}
};

/// The cure for any file whose bytes make no sense.
inline constexpr const char* kCopyAgain =
    "The file is damaged or incomplete: copy or save it again.";

}  // namespace faultline
