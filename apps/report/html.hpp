#pragma once

#include <string>
#include <string_view>

#include "data/images.hpp"

namespace faultline::apps {

/// Text that is safe both between tags and inside a quoted attribute.
std::string escaped(std::string_view text);

/// An `<img>` that holds the picture itself. `description` is plain text.
std::string image_tag(data::ImageView image, std::string_view description);

/// A whole page, with the report's style, that may load nothing, and run nothing but `script`.
std::string html_page(std::string_view title, const std::string& body,
                      const std::string& script = "");

}  // namespace faultline::apps
