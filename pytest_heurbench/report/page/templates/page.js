const byText = new Intl.Collator(undefined, { numeric: true }).compare;

for (const box of document.querySelectorAll(".switches input")) {
  const apply = () => {
    const groups = box.closest("article").querySelectorAll(`g[data-algorithm="${box.value}"]`);
    for (const group of groups) group.classList.toggle("off", !box.checked);
  };
  box.addEventListener("change", apply);
}

for (const button of document.querySelectorAll("figure button")) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", button.closest("figure").classList.toggle("large"));
    button.scrollIntoView({ block: "nearest" });
  });
}

for (const block of document.querySelectorAll(".table")) {
  const body = block.querySelector("tbody");
  const rows = [...body.rows, ...(block.querySelector("template")?.content.children ?? [])];
  const filter = block.querySelector(".filter input");
  const more = block.querySelector(".filter button");
  let most = PAGE;

  const names = new Map(); // what the filter reads: a row's first cell and its text
  const name = (row) => {
    if (!names.has(row)) {
      const cells = [...row.querySelectorAll("th, td:not([data-v])")];
      names.set(row, cells.map((cell) => cell.textContent).join(" ").toLowerCase());
    }
    return names.get(row);
  };
  const show = () => {
    const words = (filter?.value ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    const found = rows.filter((row) => words.every((word) => name(row).includes(word)));
    body.replaceChildren(...found.slice(0, most));
    if (!filter) return;
    more.hidden = found.length <= most;
    block.querySelector("output").value = `${body.rows.length} of ${rows.length} rows`;
  };
  filter?.addEventListener("input", show);
  more?.addEventListener("click", () => { most *= 3; show(); });

  const titles = [...block.querySelectorAll("thead th")];
  titles.forEach((title, column) => title.querySelector("button").addEventListener("click", () => {
    const sign = title.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of titles) other.removeAttribute("aria-sort");
    title.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const numeric = title.classList.contains("number");
    const keys = new Map(rows.map((row) => {
      const cell = row.cells[column];
      return [row, numeric ? parseFloat(cell.dataset.v?.replace("inf", "Infinity")) : cell.textContent];
    }));
    rows.sort((first, second) => {
      const a = keys.get(first), b = keys.get(second);
      if (!numeric) return sign * byText(a, b);
      return isNaN(a) - isNaN(b) || sign * ((a > b) - (a < b)); // unknown values stay last
    });
    show();
  }));
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
