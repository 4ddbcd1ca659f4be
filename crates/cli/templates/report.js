// A number as its sign, exponent and digits, so that 1e-500 sorts below 1e-400.
function numberKey(text) {
  const [digits, exponent = 0] = text.split("e").map(Number);
  if (Number.isNaN(digits)) return null;
  const sign = Math.sign(digits);
  return [sign, sign && sign * (Math.log10(Math.abs(digits)) + exponent)];
}

function compare(a, b, numeric, direction) {
  if (!numeric) return direction * a.localeCompare(b, undefined, { numeric: true });
  const [x, y] = [numberKey(a), numberKey(b)];
  return x && y ? direction * (x[0] - y[0] || x[1] - y[1]) : !x - !y;
}

for (const section of document.querySelectorAll(".results")) {
  const body = section.querySelector("tbody");
  const headings = [...section.querySelectorAll("th")];
  section.querySelector("input")?.addEventListener("input", (event) => {
    const wanted = event.target.value.toLowerCase();
    for (const row of body.rows) row.hidden = ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(wanted));
  });
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const numeric = heading.classList.contains("number");
    body.append(...[...body.rows].sort((a, b) => compare(a.cells[column].textContent, b.cells[column].textContent, numeric, direction)));
  }));
}
