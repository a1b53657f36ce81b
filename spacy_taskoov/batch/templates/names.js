const byId = (id) => document.getElementById(id);
const table = document.querySelector("table");
const plain = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const rows = [...table.tBodies[0].rows].map((element) => ({
  element,
  name: plain(element.cells[0].textContent),
  label: element.cells[1].textContent,
  isNew: element.cells[5].textContent !== "",
}));
const firstRows = Number(table.dataset.firstRows);
let mostRows = firstRows;
let mentions = [];
let current = 0;

function showRows() {
  const search = plain(byId("search").value.trim());
  const label = byId("label").value;
  const newOnly = byId("new").checked;
  let count = 0;
  for (const row of rows) {
    const fits = row.name.includes(search) && (!label || row.label === label) && (row.isNew || !newOnly);
    if (fits) count += 1;
    row.element.hidden = !fits || count > mostRows;
  }
  byId("count").textContent = `${count.toLocaleString("en")} of ${rows.length.toLocaleString("en")}`;
  byId("more").hidden = count <= mostRows;
}

// With no name's button, this shows all of the documents again.
function chooseName(button) {
  for (const mark of mentions) mark.classList.remove("chosen", "current");
  mentions = button ? [...document.querySelectorAll(`mark[data-name="${button.value}"]`)] : [];
  for (const mark of mentions) mark.classList.add("chosen");
  const files = new Set(mentions.map((mark) => mark.closest("details")));
  for (const file of document.querySelectorAll("details")) file.hidden = button && !files.has(file);
  byId("next").hidden = mentions.length < 2;
  byId("back").hidden = !button;
  byId("place").textContent = "";
  current = 0;
  if (button) showMention(0);
}

function showMention(number) {
  mentions[current].classList.remove("current");
  current = number % mentions.length;
  const mark = mentions[current];
  mark.classList.add("current");
  mark.closest("details").open = true;
  byId("place").textContent = `${mark.textContent}: ${current + 1} of ${mentions.length}`;
  mark.scrollIntoView({ block: "center" });
}

for (const id of ["search", "label", "new"]) {
  byId(id).addEventListener("input", () => {
    mostRows = firstRows;
    showRows();
  });
}
byId("more").addEventListener("click", () => {
  mostRows *= 5;
  showRows();
});
table.addEventListener("click", (event) => {
  if (event.target.matches("button")) chooseName(event.target);
});
byId("next").addEventListener("click", () => showMention(current + 1));
byId("back").addEventListener("click", () => {
  chooseName(null);
  window.scrollTo(0, 0);
});
showRows();
