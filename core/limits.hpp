#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

/// Bounds on what a file may ask for. Readers check them before they allocate.
namespace faultline::limits {

inline constexpr std::uint64_t kArrayBytes = std::uint64_t{16} << 30;
inline constexpr std::uint64_t kModelBytes = std::uint64_t{2} << 30;
inline constexpr std::uint64_t kTextBytes = std::uint64_t{64} << 20;
inline constexpr std::uint64_t kPicturePixels = 200'000'000;
inline constexpr std::uint64_t kLayerValues = std::uint64_t{1} << 28;
inline constexpr std::size_t kRank = 8;
inline constexpr std::size_t kLayers = 20'000;
inline constexpr int kImageSide = 4096;
inline constexpr int kClasses = 25'000;
inline constexpr int kJsonDepth = 200;
inline constexpr int kModelDepth = 16;
/// Deflate cannot expand a stream by more than about 1,032 times.
inline constexpr std::uint64_t kDeflateRatio = 1100;

/// The bytes that `shape` needs. Throws when that passes `kArrayBytes` or the machine's memory.
std::size_t checked_bytes(std::span<const std::size_t> shape, std::size_t element_bytes,
                          const std::string& file);

}  // namespace faultline::limits
