// Shows every plot's values at the moment under the pointer.
const steps = document.body.dataset.steps.split("|").map(step => step.split(" "));
function show(index) {
  for (const out of document.querySelectorAll("output")) {
    out.values ??= out.dataset.readings?.split("|") ?? steps.map(step => "at " + step[1]);
    out.textContent = out.values[index] ?? "";
  }
  for (const pointer of document.querySelectorAll(".pointer")) {
    pointer.hidden = index < 0;
    if (index >= 0) pointer.style.left = (Number(steps[index][0]) + Number(steps[index - 1]?.[0] ?? 0)) / 2 + "%";
  }
}
for (const plot of document.querySelectorAll(".plot")) {
  plot.addEventListener("pointermove", event => {
    const box = plot.getBoundingClientRect(), percent = (event.clientX - box.left) / box.width * 100;
    show(steps.findIndex(step => Number(step[0]) >= percent));
  });
  plot.addEventListener("pointerleave", () => show(-1));
}
