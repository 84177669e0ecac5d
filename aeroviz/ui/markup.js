export function render({model, el}) {
  const draw = () => {
    const focused = el.getRootNode().activeElement?.dataset.pick
    el.innerHTML = model.html
    if (focused !== undefined) el.querySelector(`[data-pick="${CSS.escape(focused)}"]`)?.focus()
  }
  el.addEventListener("click", (event) => {
    const picked = event.target.closest("[data-pick]")
    if (picked) model.send_msg(picked.dataset.pick)
  })
  el.addEventListener("change", (event) => {
    model.send_msg(event.target.value)
    event.target.selectedIndex = 0
  })
  model.on("html", draw)
  draw()
}
