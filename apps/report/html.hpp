#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "apps/cli/format.hpp"
#include "data/images.hpp"

namespace faultline::apps {

/// Text that is safe both between tags and inside a quoted attribute.
std::string escaped(std::string_view text);

/// The letter that stands for a model, and the class that colours it.
inline char letter_of(std::size_t model) { return static_cast<char>('A' + model); }
inline const char* colour_of(std::size_t model) {
  return model == 0 ? "a" : model == 1 ? "b" : "both";
}

/// One paragraph of plain text, in one of the style's classes.
std::string paragraph(std::string_view text, const std::string& style = "");
/// The rows of a table of plain texts. The first is the heading, and the first column names the
/// rows.
std::string figure_rows(const Table& table);

/// A whole table of such rows, which scrolls when it is too wide.
std::string figure_table(const Table& table);
/// A paragraph for each warning.
std::string warning_paragraphs(const std::vector<std::string>& warnings);

/// An `<img>` that holds the picture itself. `description` is plain text.
std::string image_tag(data::ImageView image, std::string_view description);

/// A whole page, with the report's style, that may load nothing, and run nothing but `script`.
std::string html_page(std::string_view title, const std::string& body,
                      const std::string& script = "");

/// Whether a file that starts so came from `html_page`.
bool is_own_page(std::string_view start);

}  // namespace faultline::apps
