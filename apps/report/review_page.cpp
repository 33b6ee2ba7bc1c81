#include "apps/report/review_page.hpp"

#include <fmt/format.h>

#include "apps/report/html.hpp"
#include "data/review.hpp"

namespace faultline::apps {
namespace {

constexpr const char* kReviewStyle = R"css(<style>
#cards { margin: 16px 0; min-height: 230px; }
#cards img { width: 224px; margin-right: 24px; }
#cards img + img { width: 56px; image-rendering: auto; }
button { font: inherit; margin: 0 6px 6px 0; padding: 6px 12px; cursor: pointer; }
kbd { color: var(--soft); margin-right: 6px; }
</style>)css";

/// Nothing is ever put into this text: it reads the page's elements.
constexpr const char* kScript = R"js(
const cards = [...document.querySelectorAll("#cards > div")];
const classCount = document.querySelectorAll("#classes button").length;
const answers = [];
let typed = "";
let unsaved = false;

function show() {
  cards.forEach((card, at) => card.hidden = at != answers.length);
  document.querySelector("#status").textContent = answers.length < cards.length
      ? `Image ${answers.length + 1} of ${cards.length}` + (typed && `: ${typed}, then Enter`)
      : "That was the last. Press S to save your answers.";
  const rows = answers.map((answer, at) => `${cards[at].dataset.row},${cards[at].dataset.mark},${answer}\n`);
  document.querySelector("#save").href =
      "data:text/csv," + encodeURIComponent("finding,image,answer\n" + rows.join(""));
}

function give(answer) {
  if (answers.length < cards.length) answers.push(answer);
  typed = "";
  unsaved = true;
  show();
}

onkeydown = event => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const key = event.key.toLowerCase();
  if (/^[0-9]$/.test(key)) {
    if (Number(typed + key) < classCount) typed += key;
    if (typed && (Number(typed) * 10 >= classCount || typed == "0")) give(Number(typed));
  } else if (key == "enter" && typed) {
    give(Number(typed));
  } else if (key == "u") {
    give("unrecognisable");
  } else if (key == "backspace") {
    if (typed) typed = ""; else answers.pop();
  } else if (key == "s") {
    document.querySelector("#save").click();
  } else {
    return;
  }
  event.preventDefault();
  show();
};
for (const button of document.querySelectorAll("button"))
  button.onclick = () => { give(button.value); button.blur(); };
document.querySelector("#save").onclick = () => { unsaved = false; };
onbeforeunload = event => { if (unsaved) event.preventDefault(); };
show();
)js";

}  // namespace

std::string review_page(const data::Findings& findings, std::span<const std::size_t> rows) {
  std::string cards;
  for (const std::size_t row : rows) {
    cards += fmt::format(R"(<div hidden data-row="{0}" data-mark="{1}">{2}{2}</div>)", row,
                         data::image_mark(findings.images[row]),
                         image_tag(findings.images[row], "The image to label"));
  }
  std::string classes;
  for (std::size_t label = 0; label < findings.class_names.size(); ++label)
    classes += fmt::format(R"(<button value="{0}"><kbd>{0}</kbd>{1}</button>)", label,
                           escaped(findings.class_names[label]));
  return html_page(
      "Faultline review",
      fmt::format(
          R"({}<h1>What does this image show?</h1><p id="status" role="status"></p><div id="cards">{}</div>
<div id="classes">{}</div><p><button value="unrecognisable"><kbd>U</kbd>Unrecognisable, or I cannot choose</button></p>
<p class="soft">Type a class's number. Backspace goes back. You may stop at any time: <a id="save" download="answers.csv">save your answers</a> (S),
and then run <code>faultline review RUN --answers answers.csv</code>.</p>)",
          kReviewStyle, cards, classes),
      kScript);
}

}  // namespace faultline::apps
