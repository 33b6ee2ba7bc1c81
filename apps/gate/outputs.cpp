#include "apps/gate/outputs.hpp"

#include <fmt/format.h>

#include "apps/report/html.hpp"
#include "data/text.hpp"

namespace faultline::apps {
namespace {

/// XML has no way to write most control characters, and a table's cell none for a line break.
std::string one_line(const Json& value) {
  std::string text = data::as_utf8(value.get<std::string>());
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

std::string markdown_text(const Json& value) {
  std::string safe;
  for (const char c : one_line(value)) {
    if (std::string_view("\\`*_[]<>|&~$@:!#").find(c) != std::string_view::npos) safe += '\\';
    safe += c;
  }
  return safe;
}

}  // namespace

std::string junit_xml(const Json& result) {
  std::string cases;
  int failures = 0;
  int errors = 0;
  for (const Json& check : result.at("checks")) {
    const std::string reason = escaped(one_line(check.at("reason")));
    cases += fmt::format(R"(  <testcase classname="faultline.gate" name="{}">)",
                         escaped(one_line(check.at("name"))));
    if (const std::string verdict = check.at("verdict"); verdict != "pass") {
      ++(verdict == "fail" ? failures : errors);
      cases += fmt::format(R"(<{0} type="{1}" message="{2}">{2}</{0}>)",
                           verdict == "fail" ? "failure" : "error", verdict, reason);
    }
    cases += fmt::format("<system-out>{}</system-out></testcase>\n", reason);
  }
  std::string warnings;
  for (const Json& warning : result.at("warnings")) warnings += escaped(one_line(warning)) + "\n";
  cases += fmt::format("  <system-out>{}</system-out>\n  <system-err>{}</system-err>\n",
                       escaped(one_line(result.at("tried"))), warnings);
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="{} against {}" tests="{}" failures="{}" errors="{}">
{}</testsuite></testsuites>
)",
                     escaped(one_line(result.at("candidate"))),
                     escaped(one_line(result.at("reference"))), result.at("checks").size(),
                     failures, errors, cases);
}

std::string gate_markdown(const Json& result) {
  std::string text = fmt::format(
      "## Faultline gate: {}\n\nCandidate {} against reference {}.\n\n| Check | Verdict | Why "
      "|\n|---|---|---|\n",
      result.at("verdict").get<std::string>(), markdown_text(result.at("candidate")),
      markdown_text(result.at("reference")));
  for (const Json& check : result.at("checks"))
    text += fmt::format("| {} | {} | {} |\n", markdown_text(check.at("name")),
                        check.at("verdict").get<std::string>(), markdown_text(check.at("reason")));
  text +=
      "\nA regression is an image that only the candidate gets wrong, and a fix the reverse. "
      "Searched images are model-labelled, and their counts are not failure rates.\n";
  text += "\n" + markdown_text(result.at("tried")) + "\n";
  for (const Json& warning : result.at("warnings")) text += "\n> " + markdown_text(warning) + "\n";
  return text;
}

}  // namespace faultline::apps
