function showSides(link) {
  for (const unit of document.querySelectorAll("[data-role]")) delete unit.dataset.role;
  if (!link.dataset.node) return;
  const [first, split, last, roles] = link.dataset.node.split(" ");
  const units = link.parentNode.querySelectorAll("span");
  for (let at = Number(first); at <= Number(last); at++) units[at].dataset.role = roles[at > split ? 1 : 0];
}

for (const browser of document.querySelectorAll(".browser")) {
  const controls = browser.querySelector(".controls");
  const filters = [...controls.querySelectorAll("select")];
  const [previous, next] = controls.querySelectorAll("button");
  const cards = [...browser.querySelectorAll("article")];
  const size = Number(browser.dataset.pageSize);
  let start = 0;

  const show = () => {
    const matching = cards.filter((card) => {
      const tags = JSON.parse(card.dataset.tags);
      return filters.every(({ name, value }) => !value || tags[name].includes(value));
    });
    const page = matching.slice(start, start + size);
    for (const card of cards) card.hidden = !page.includes(card);
    const relation = filters.find(({ name }) => name === "relation")?.value;
    for (const link of browser.querySelectorAll("[data-relation]")) {
      link.classList.toggle("chosen", link.dataset.relation === relation);
    }
    controls.querySelector("output").value = page.length
      ? `${start + 1}–${start + page.length} of ${matching.length} ${browser.dataset.noun}`
      : `No such ${browser.dataset.noun} in the sample`;
    previous.disabled = start === 0;
    next.disabled = start + size >= matching.length;
  };
  const turnTo = (first) => {
    start = first;
    show();
    if (browser.getBoundingClientRect().top < 0) browser.scrollIntoView();
  };

  controls.addEventListener("change", () => turnTo(0));
  previous.addEventListener("click", () => turnTo(start - size));
  next.addEventListener("click", () => turnTo(start + size));
  for (const type of ["mouseover", "focusin"]) browser.addEventListener(type, ({ target }) => showSides(target));
  controls.hidden = false;
  show();
}
