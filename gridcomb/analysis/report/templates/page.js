for (const heading of document.querySelectorAll(".sortable thead th")) {
  heading.addEventListener("click", () => {
    const sorted = heading.getAttribute("aria-sort");
    const descending = sorted ? sorted === "ascending" : "higherFirst" in heading.dataset;
    const sign = descending ? -1 : 1; // the first click puts the best on top
    const whole = heading.closest(".table");
    for (const other of whole.querySelectorAll("[aria-sort]")) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const cells = [...heading.closest("table").tBodies[0].rows].map((row) => row.cells[heading.cellIndex]);
    const order = [...cells.keys()].sort((i, j) => {
      const [a, b] = [cells[i], cells[j]];
      if (!("value" in a.dataset)) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      const [x, y] = [Number(a.dataset.value), Number(b.dataset.value)];
      return isNaN(x) - isNaN(y) || sign * (x - y) || 0; // blanks go last either way
    });
    for (const body of whole.querySelectorAll("tbody")) { // a wide table comes in pieces
      const rows = [...body.rows], shown = rows.filter((row) => !row.hidden).length;
      order.forEach((k, place) => (rows[k].hidden = place >= shown));
      body.append(...order.map((k) => rows[k]));
    }
  });
}

for (const button of document.querySelectorAll(".rest button")) {
  button.addEventListener("click", () => {
    const whole = button.closest(".table");
    for (const row of whole.querySelectorAll("tr")) row.hidden = false;
    whole.querySelector(".rest span").textContent = whole.querySelector("tbody").rows.length.toLocaleString("en");
    button.remove();
  });
}

for (const link of document.querySelectorAll("a.svg")) link.href = link.closest("figure").querySelector("img").src;
