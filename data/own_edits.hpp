#pragma once

#include <map>
#include <span>

#include "core/context.hpp"
#include "data/formats/hdf5.hpp"
#include "data/images.hpp"

/// The edits that the calling program brings.
namespace faultline::data {

/// Strengths in percent, by name.
using OwnStrengths = std::map<std::string, float>;

/// They hold until it is called again. Throws on a name that is taken, or that no list could hold.
void use_own_edits(std::vector<OwnEdit> edits);
const std::vector<OwnEdit>& own_edits();

/// Changes one image in place. Throws when the calling program has no edit of one of the names.
void apply(const OwnStrengths& strengths, std::uint32_t seed, ImageShape shape,
           std::span<std::uint8_t> pixels);

/// A table with a row for each image, under a name that begins with `prefix`; none if it is empty.
void write_own_strengths(std::span<const OwnStrengths> rows, const std::string& prefix,
                         Hdf5Writer& file);
std::vector<OwnStrengths> read_own_strengths(const Hdf5Reader& file, const std::string& prefix,
                                             std::size_t count);

}  // namespace faultline::data
