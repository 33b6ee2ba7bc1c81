#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "data/images.hpp"

namespace faultline::data {

/// A number type as NumPy spells it: a kind and a size in bytes.
struct Element {
  enum class Kind : char { signed_integer = 'i', unsigned_integer = 'u', real = 'f', text = 'U' };
  Kind kind = Kind::unsigned_integer;
  std::size_t size = 1;

  template <class T>
  static constexpr Element of() {
    const Kind whole = std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer;
    return {std::is_floating_point_v<T> ? Kind::real : whole, sizeof(T)};
  }
  [[nodiscard]] bool is_supported_number() const;
  bool operator==(const Element&) const = default;
};

using Extents = std::vector<std::size_t>;

/// Borrowed numbers to be written to a file.
struct ArrayView {
  template <class T>
  ArrayView(const T* values, Extents extents)
      : element(Element::of<T>()), shape(std::move(extents)), data(values) {}
  template <class T>
  ArrayView(const std::vector<T>& values) : ArrayView(values.data(), {values.size()}) {}

  /// As [N, H, W, C].
  ArrayView(const Images& images)
      : ArrayView(images.pixels.data(),
                  {images.count(), static_cast<std::size_t>(images.shape.height),
                   static_cast<std::size_t>(images.shape.width),
                   static_cast<std::size_t>(images.shape.channels)}) {}

  Element element;
  Extents shape;
  const void* data;
};

/// An array read from a file, in C order and this machine's byte order.
struct Array {
  Element element;
  Extents shape;
  std::vector<std::uint8_t> bytes;  ///< The numbers, unless the element is text.
  std::vector<std::string> texts;

  [[nodiscard]] bool is_text() const { return element.kind == Element::Kind::text; }
  [[nodiscard]] std::size_t size() const {
    return is_text() ? texts.size() : bytes.size() / element.size;
  }
  /// Converts the numbers from index `first` on into `out`.
  void copy_to(std::span<double> out, std::size_t first = 0) const;
  [[nodiscard]] std::vector<double> doubles() const;
  [[nodiscard]] std::vector<float> floats() const;
  /// Values that are no `int` become -1.
  [[nodiscard]] std::vector<int> integers() const;
  void swap_byte_order();
};

std::size_t product(const Extents& shape);

}  // namespace faultline::data
