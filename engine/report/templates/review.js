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
