// Opens every fold of the page, and returns what is cut off at the present width.
async () => {
  const problems = [];
  const article = document.querySelector("article") ?? document.body;
  const all = (selector) => [...article.querySelectorAll(selector)].filter((node) => node.checkVisibility());
  const excerpt = (node) => node.textContent.trim().replace(/\s+/g, " ").slice(0, 80);
  const report = (fault, node) => problems.push(`${fault}: at ${innerWidth}, ${excerpt(node) || node.alt}`);
  // The boxes around `node`, innermost first, that do not show what overflows them.
  const clippers = (node) => {
    const boxes = [];
    for (let box = node.parentElement; article.contains(box); box = box.parentElement) {
      if (getComputedStyle(box).overflowX !== "visible") boxes.push(box);
    }
    return boxes;
  };

  await window.MathJax?.startup?.promise;
  await window.pageFitted;
  article.querySelectorAll("details").forEach((fold) => (fold.open = true));
  article.querySelectorAll(".toggle-hidden").forEach((fold) => fold.classList.remove("toggle-hidden"));
  for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame);

  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth + 1) problems.push(`the page scrolls sideways: at ${innerWidth}`);

  for (const formula of all("mjx-math")) {
    const glyphs = [...formula.querySelectorAll("mjx-c:not(mjx-ext *)")].map((c) => c.getBoundingClientRect());
    const shown = glyphs.filter((glyph) => glyph.width);
    const table = formula.closest("table");
    for (const box of table ? clippers(formula).filter((box) => table.contains(box)) : [...clippers(formula), root]) {
      const { left, right } = box.getBoundingClientRect();
      if (shown.some((glyph) => glyph.left < left - 1.5 || glyph.right > right + 1.5)) {
        report("clipped formula", formula.parentElement);
      }
    }
  }

  for (const table of all("table")) {
    const box = clippers(table).find((box) => table.offsetWidth > box.clientWidth + 1);
    if (!box) continue;
    const note = box.previousElementSibling;
    const label = table.querySelector("tbody tr > :not([colspan])");
    if (!["auto", "scroll"].includes(getComputedStyle(box).overflowX)) report("table cut off", table);
    else if (!note?.matches(".blockid-more") || !note.checkVisibility()) report("columns hidden unmarked", table);
    if (innerWidth >= 1280) report("table too wide for a desktop", table);
    const start = label.getBoundingClientRect().left;
    box.scrollLeft = box.scrollWidth;
    if (label.getBoundingClientRect().left < start - 2) report("labels scroll away", table);
    if (label.offsetWidth > 0.6 * box.clientWidth) report("labels cover the columns", table);
    box.scrollLeft = 0;
  }

  for (const image of all("img").filter((image) => image.naturalWidth > 1.1 * image.clientWidth)) {
    const figure = image.closest("figure, .cell_output") ?? image.parentElement;
    if (!figure.querySelector(".blockid-enlarge")?.checkVisibility()) report("no way to enlarge", image);
  }
  return [...new Set(problems)];
}
