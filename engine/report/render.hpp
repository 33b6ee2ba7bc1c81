#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <string>

#include "data/images.hpp"

namespace faultline {

/// The values that a template shows. Its texts are plain.
using View = nlohmann::json;

/// The files of engine/report/templates by name, compiled in.
const std::map<std::string, std::string>& report_templates();

/// Fills in a template. Every text is escaped, as HTML, XML or Markdown by the template's
/// extension.
std::string render(const std::string& name, View view);

/// For image.html.
View image_view(data::ImageView image, const std::string& text);

}  // namespace faultline
