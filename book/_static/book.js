// Keeps everything on a page readable at any width, and mends two habits of the theme's scripts.

// Sphinx's search uses this object in place of its own. The weights are its defaults; the bonus
// puts chapters before the other pages, and those before the API and the source listings.
var Scorer = {
  objNameMatch: 11,
  objPartialMatch: 6,
  objPrio: { 0: 15, 1: 5, 2: -5 },
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
  score: ([page, , , , score]) =>
    score + (page.startsWith("notebooks/") ? 400 : /^source\/|\/api$/.test(page) ? 0 : 200),
};

(() => {
  const [SMALLEST_UNBROKEN, SMALLEST_FORMULA] = [85, 60]; // per cent of a formula's usual size
  const each = (selector, act) => document.querySelectorAll(`article ${selector}`).forEach(act);
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const overflows = (box) => box.scrollWidth > box.clientWidth + 1;

  // sphinx-togglebutton fails unless the click lands on a title itself, and not on words in it.
  function passClickToTitle(event) {
    const title = event.target.closest(".toggle > .admonition-title");
    if (!title || title === event.target || event.target.closest(".toggle-button")) return;
    event.stopPropagation();
    event.preventDefault();
    title.click();
  }

  // MathJax 3 never breaks a line. So a formula's atoms are gathered into nested pieces, between
  // which the browser may break: at a wide space first, then at a relation, an operator or a comma.
  const [OPENING, CLOSING] = [".mjx-c28, .mjx-c5B, .mjx-c7B", ".mjx-c29, .mjx-c5D, .mjx-c7D"];
  const isBracket = (atom, glyphs) =>
    atom.matches("mjx-mo, mjx-texatom") && atom.querySelector(`mjx-mo:only-child > :is(${glyphs}), :scope > :is(${glyphs})`);
  const BREAKS = [
    (atom, depth) => !depth && parseFloat(atom.previousSibling?.querySelector(":scope > mjx-mspace")?.style.width) >= 1,
    (atom, depth) => !depth && atom.matches('mjx-mo[space="4"]'),
    (atom, depth) => !depth && atom.matches('mjx-mo[space="3"]'),
    (atom, depth) => depth < 2 && atom.previousSibling?.querySelector(":scope > .mjx-c2C"),
    (atom) => atom.matches('mjx-mo:is([space="3"], [space="4"])') && !isBracket(atom.previousSibling, OPENING),
  ];

  function gather(parent, level = 0) {
    const pieces = [];
    let depth = 0;
    for (const atom of parent.children) {
      if (!pieces.length || BREAKS[level](atom, depth)) pieces.push([]);
      pieces.at(-1).push(atom);
      if (isBracket(atom, OPENING)) depth += 1;
      if (isBracket(atom, CLOSING)) depth -= 1;
    }
    for (const atoms of pieces) {
      const piece = parent.appendChild(make("span", { className: "blockid-piece" }));
      piece.append(...atoms);
      if (level + 1 < BREAKS.length) gather(piece, level + 1);
      else piece.classList.add("blockid-whole");
    }
  }

  // A formula that is too wide is set a little smaller, or failing that broken. What cannot be
  // broken, such as aligned lines, is set smaller still.
  function fitFormula(container) {
    const formula = container.querySelector(":scope > mjx-math");
    const box = container.closest("span.math") ?? container;
    formula.style.fontSize = "";
    for (let percent = 95; overflows(box) && percent >= SMALLEST_FORMULA; percent -= 5) {
      if (percent < SMALLEST_UNBROKEN && !formula.querySelector(".blockid-piece")) {
        gather(formula);
        percent = 100;
      }
      formula.style.fontSize = `${percent}%`;
    }
  }

  function markIfScrolling(box) {
    const note = box.previousElementSibling?.matches(".blockid-more") && box.previousElementSibling;
    box.classList.toggle("blockid-scrolls", overflows(box));
    if (overflows(box) === Boolean(note)) return;
    if (note) note.remove();
    else box.before(make("p", { className: "blockid-more", textContent: "Scroll sideways for more columns →" }));
  }

  function offerToEnlarge(figure) {
    const shown = () => figure.querySelector("img:not([hidden])");
    const button = make("button", { className: "blockid-enlarge", textContent: "⤢ Enlarge" });
    [...figure.querySelectorAll("img")].map((image) => image.closest("a") ?? image).at(-1).after(button);
    figure.addEventListener("click", (event) => {
      if (event.target !== button && event.target !== shown()) return;
      event.preventDefault();
      const dialog = make("dialog", { className: "blockid-enlarged" });
      const picture = make("img", { src: shown().src, alt: shown().alt });
      picture.style.imageRendering = shown().style.imageRendering;
      dialog.append(make("button", { textContent: "✕ Close" }), picture);
      dialog.onclick = () => dialog.close();
      dialog.onclose = () => dialog.remove();
      document.body.appendChild(dialog).showModal();
    });
  }

  // Calls `act` now and whenever an element's width changes, as it does when a fold opens.
  function follow(element, act) {
    let width;
    const update = () => {
      if (element.clientWidth === width) return;
      width = element.clientWidth;
      act();
    };
    update();
    new ResizeObserver(() => requestAnimationFrame(update)).observe(element);
  }

  document.addEventListener("click", passClickToTitle, true);

  window.pageFitted = new Promise((loaded) => window.addEventListener("load", loaded)).then(async () => {
    const figures = new Set();
    each("img", (image) => figures.add(image.closest("figure, .cell_output") ?? image.parentElement));
    figures.forEach(offerToEnlarge);

    await window.MathJax?.startup?.promise;
    document.body.offsetWidth; // a layout starts loading the fonts that formulas need
    await document.fonts.ready;
    each("mjx-container", (formula) => follow(formula.closest("div, p, li, td, th"), () => fitFormula(formula)));
    each("table", (table) => {
      const box = table.closest(".blockid-table") ?? table.parentElement;
      follow(box, () => markIfScrolling(box));
    });
  });
})();
