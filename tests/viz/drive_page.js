// Uses the pages in the frames as a person would, and writes what it saw into the document.

function user(id) {
  const frame = document.getElementById(id).contentWindow;
  const find = (selector) => frame.document.querySelector(selector);
  const fire = (target, kind, type, init) =>
    target.dispatchEvent(new frame[kind](type, { bubbles: true, cancelable: true, ...init }));
  return {
    frame,
    find,
    fire,
    count: (selector) => frame.document.querySelectorAll(selector).length,
    panel: () => find("#panel").innerText,
    where(selector) {
      const { left, top, width, height } = find(selector).getBoundingClientRect();
      return { x: left + width / 2, y: top + height / 2, width };
    },
    click(selector) {
      const { x, y } = this.where(selector);
      fire(frame.document.elementFromPoint(x, y), "MouseEvent", "click");
    },
    search(text) {
      find("#search").value = text;
      fire(find("#search"), "Event", "input");
    },
    enter: () => fire(find("#search"), "KeyboardEvent", "keydown", { key: "Enter" }),
  };
}

function small(seen) {
  const page = user("small");
  page.search("POTRF");
  seen.matches = page.count(".match");
  page.click(".match");
  seen.clicked = page.panel();
  page.search("");

  const before = page.where("#v3");
  const at = (dx) => ({ clientX: Math.round(before.x) + dx, clientY: Math.round(before.y), pointerId: 1 });
  page.fire(page.find("#stage"), "WheelEvent", "wheel", { deltaY: -300, ...at(0) });
  const zoomed = page.where("#v3");
  for (const [type, dx] of [["pointerdown", 0], ["pointermove", 40], ["pointerup", 40], ["click", 40]]) {
    page.fire(page.find("#stage"), "PointerEvent", type, at(dx));
  }
  const dragged = page.where("#v3");
  page.click("#fit");
  seen.places = { before, zoomed, dragged, fitted: page.where("#v3") };

  page.click("#v3");
  for (const tab of ["gradient", "optimised", "memory"]) {
    page.click(`#tab-${tab}`);
    seen[tab] = { panel: page.panel(), picture: page.find("#stage").textContent, related: page.count(".node.related") };
  }
}

function awkward(seen) {
  const page = user("awkward");
  seen.names = [];
  for (let index = 0; page.find(`#v${index}`); index++) {
    page.fire(page.find(`#v${index}`), "MouseEvent", "click");
    seen.names.push(page.find("#panel").textContent);
  }
  for (const tab of ["gradient", "optimised", "memory"]) page.click(`#tab-${tab}`);
  seen.injected = [Boolean(page.frame.hacked), page.count("img, b, parsererror"), page.count("script")];
}

function large(seen) {
  const page = user("large");
  seen.boxes = page.count(".node");
  page.search("n777");
  page.enter();
  seen.found = { panel: page.panel(), place: page.where(".selected"), stage: page.where("#stage") };
  page.click("#tab-optimised");
  seen.missing = page.find("#notes").innerText;
}

window.onload = () => {
  const seen = {};
  try {
    for (const scenario of [small, awkward, large]) scenario(seen);
  } catch (error) {
    seen.error = error.stack;
  }
  document.body.textContent = JSON.stringify(seen);
};
