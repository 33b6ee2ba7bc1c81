#include "apps/report/html.hpp"

#include <fmt/format.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "data/formats/picture.hpp"
#include "data/text.hpp"

namespace faultline::apps {
namespace {

constexpr const char* kStyle = R"css(
:root { --ink: #1c2128; --soft: #59636e; --line: #d8dee4; --panel: #f6f8fa;
        --a: #0b62c4; --b: #b84a00; --both: #6f42a8; --wrong: #b3202a; }
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 24px 20px 60px; max-width: 1100px; color: var(--ink); background: #fff;
       font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 24px; line-height: 1.25; margin: 4px 0 14px; }
h2 { font-size: 19px; margin: 30px 0 6px; }
h3 { font-size: 15px; margin: 18px 0 6px; }
p { margin: 6px 0; }
.soft, figcaption, th { color: var(--soft); font-size: 13px; }
.verdict { background: var(--panel); border-left: 5px solid var(--ink); padding: 10px 16px; }
.verdict strong { font-size: 18px; }
.warning { background: #fff6db; border-left: 5px solid #c98a00; padding: 8px 16px; }
.a { color: var(--a); } .b { color: var(--b); } .both { color: var(--both); }
.wrong { color: var(--wrong); font-weight: 600; }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 420px), 1fr)); gap: 0 32px; }
.curves { display: grid; grid-template-columns: repeat(auto-fill, minmax(200px, 1fr)); gap: 0 12px; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 5px 12px 5px 0; border-bottom: 1px solid var(--line); overflow-wrap: break-word; }
th { font-weight: 500; }
.number { text-align: right; white-space: nowrap; }
.bar { height: 12px; min-width: 1px; background: var(--soft); }
.heat { width: auto; font-size: 12px; }
.heat td { border: 1px solid #fff; padding: 0 2px; min-width: 34px; height: 25px; text-align: center; white-space: nowrap; }
.heat th { border: 0; padding: 2px 6px; font-size: 12px; text-align: right; white-space: nowrap;
           max-width: 120px; overflow: hidden; text-overflow: ellipsis; }
.heat thead th { text-align: center; vertical-align: bottom; }
.heat.long thead span { writing-mode: vertical-rl; transform: rotate(180deg); max-height: 90px; overflow: hidden; }
svg { width: 100%; font-size: 12px; }
svg text { fill: var(--soft); }
.gallery { display: flex; flex-wrap: wrap; gap: 10px 12px; }
figure { margin: 0; width: 140px; }
figcaption { font-size: 12px; line-height: 1.35; }
img { width: 84px; image-rendering: pixelated; vertical-align: bottom; outline: 1px solid var(--line); }
figure img + img { width: 52px; margin-left: 3px; }
.dropped img { width: 42px; margin: 0 2px 2px 0; }
summary { cursor: pointer; margin: 14px 0 4px; }
)css";

std::string base64(const std::string& bytes) {
  namespace iterators = boost::archive::iterators;
  using Encoder =
      iterators::base64_from_binary<iterators::transform_width<std::string::const_iterator, 6, 8>>;
  return std::string(Encoder(bytes.begin()), Encoder(bytes.end()))
      .append((3 - bytes.size() % 3) % 3, '=');
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : data::as_utf8(text)) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    safe += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return safe;
}

std::string paragraph(std::string_view text, const std::string& style) {
  return fmt::format("<p{}>{}</p>\n", style.empty() ? "" : " class=\"" + style + "\"",
                     escaped(text));
}

std::string figure_rows(const Table& table) {
  std::string rows;
  for (const std::vector<std::string>& cells : table) {
    const char* tag = rows.empty() ? "th" : "td";
    rows += "<tr>";
    for (const std::string& cell : cells)
      rows += fmt::format("<{0}{1}>{2}</{0}>", tag,
                          &cell == cells.data() ? "" : R"( class="number")", escaped(cell));
    rows += "</tr>";
  }
  return rows;
}

std::string figure_table(const Table& table) {
  return R"(<div class="scroll"><table>)" + figure_rows(table) + "</table></div>\n";
}

std::string warning_paragraphs(const std::vector<std::string>& warnings) {
  std::string html;
  for (const std::string& warning : warnings) html += paragraph(warning, "warning");
  return html;
}

std::string image_tag(data::ImageView image, std::string_view description) {
  return fmt::format(R"(<img alt="{0}" title="{0}" src="data:image/png;base64,{1}">)",
                     escaped(description), base64(data::encode_png(image)));
}

std::string html_page(std::string_view title, const std::string& body, const std::string& script) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'{}">
<title>{}</title><style>{}</style></head>
<body>
{}{}</body></html>
)",
                     script.empty() ? "" : "; script-src 'unsafe-inline'", escaped(title), kStyle,
                     body, script.empty() ? "" : "<script>" + script + "</script>");
}

bool is_own_page(std::string_view start) {
  return start.starts_with("<!DOCTYPE html>") &&
         start.find("<style>" + std::string(std::string_view(kStyle).substr(0, 80))) !=
             std::string_view::npos;
}

}  // namespace faultline::apps
