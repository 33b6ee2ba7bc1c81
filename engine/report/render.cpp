#include "engine/report/render.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <inja/inja.hpp>

#include "core/path.hpp"
#include "core/text.hpp"
#include "data/formats/picture.hpp"

namespace faultline {

namespace {

void change_texts(View& view, const std::function<std::string(std::string_view)>& change) {
  if (view.is_string()) view = change(view.get<std::string>());
  if (!view.is_structured()) return;
  for (View& part : view) change_texts(part, change);
}

std::string markdown_text(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    if (std::string_view("\\`*_[]<>|&~$@:!#").find(c) != std::string_view::npos) safe += '\\';
    safe += c;
  }
  return safe;
}

}  // namespace

std::string render(const std::string& name, View view) {
  const bool is_markdown = name.ends_with(".md");
  change_texts(view, is_markdown ? markdown_text : printable);
  inja::Environment environment;
  environment.set_html_autoescape(!is_markdown);
  // It also takes away spaces after a tag, which only HTML needs.
  environment.set_trim_blocks(is_markdown);
  environment.set_line_statement("%%");  // The default, ##, begins a heading in Markdown.
  environment.set_search_included_templates_in_files(false);
  environment.set_include_callback([&](const Path& /*folder*/, const std::string& included) {
    return environment.parse(report_templates().at(included));
  });
  return environment.render(report_templates().at(name), view);
}

View image_view(data::ImageView image, const std::string& text) {
  namespace iterators = boost::archive::iterators;
  using Base64 =
      iterators::base64_from_binary<iterators::transform_width<std::string::const_iterator, 6, 8>>;
  const bool is_photo = image.shape.is_large();
  const std::string file = is_photo ? data::encode_jpeg(image, 92) : data::encode_png(image);
  return {{"text", text},
          {"format", is_photo ? "jpeg" : "png"},
          {"base64", std::string(Base64(file.begin()), Base64(file.end()))
                         .append((3 - file.size() % 3) % 3, '=')}};
}

}  // namespace faultline
